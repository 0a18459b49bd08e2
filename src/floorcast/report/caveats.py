"""What qualifies a run's figures, and where they came from."""

from collections.abc import Iterator
from typing import Any

from floorcast.formats.files import read_json
from floorcast.metrics.results import OUT_OF_FOLD
from floorcast.report.folds import zero_scales
from floorcast.report.results import Results, find_store
from floorcast.report.study import all_studies, study_of
from floorcast.report.tables import Table
from floorcast.report.wording import counted, sentences
from floorcast.store.ledger import Look, entries, looks
from floorcast.store.runs import Run
from floorcast.store.seal import seal_of

NOTES = {  # the words of metrics.csv's `note` column
    "synthetic": "Synthetic data: not evidence about real conversation.",
    "oracle": "Uses oracle features made from labels: an upper bound, never a deployable model.",
    "seen_in_training": "Seen in training.",
    "base_unchecked": "What a base trained on could not be checked: it or its store has gone.",
}
IMPORTED = (
    "Imported forecasts: floorcast cannot tell whether they were made causally, what their models "
    "trained on, or whether the test split played a part in choosing them."
)
DENSE = (
    "Gains in dense scores show no understanding of yielding, addressees, identity or talk among "
    "others."
)


def stamp(results: Results) -> str:
    """For captions, so that a copied table keeps its qualifiers."""
    seeds, split = len(results.run.seeds), results.split
    if split == OUT_OF_FOLD:
        folds = len(results.run.folds)
        split = f"out of fold, in {folds} folds" if folds else "out of fold, as declared"
    view = f", {results.mode} view" if results.mode else ""
    spread = f"mean of {seeds} seeds" if seeds > 1 else "one seed"
    return sentences(f"Split: {split}{view}; {spread}.", marks(results))


def marks(results: Results) -> str:
    notes = set().union(*map(results.notes, results.run.conditions))
    return sentences(*(text for note, text in NOTES.items() if note in notes))


def forecast_caveats(results: Results) -> list[str]:
    run, said = results.run, []
    seen = [name for name in run.conditions if "seen_in_training" in results.notes(name)]
    if seen and results.split == OUT_OF_FOLD:
        said.append(
            "Held-out recordings were seen in training, by the base or as copies, so the "
            "out-of-fold figures are optimistic."
        )
    elif seen:
        said.append(
            f"The {results.split} split was seen in training, wholly or in part, by these "
            "conditions or by their base, so its figures are optimistic."
        )
    if "base_unchecked" in results.notes(run.conditions[0]):
        said.append(NOTES["base_unchecked"])
    said += zero_scales(run) + import_caveats(run)
    if results.split == "select" and any(results.label(name, "last") for name in run.conditions):
        said.append("The select split both picks each best checkpoint and is reported.")
    if mask := run.recipe.scoring.mask:
        said.append(f"The mask {mask} narrows the causal-valid timeline.")
    said += filter(None, [study_of(results).caveat])
    said += [caveat for study in all_studies().values() for caveat in study.input_caveats(run)]
    return [*said, *store_caveats(run), DENSE]


def import_caveats(run: Run) -> list[str]:
    if not run.recipe.imported:
        return []
    unchecked = "They were not checked for a shift in time or another class order."
    return [IMPORTED] + [unchecked] * (not run.index["imported"]["check_alignment"])


def store_caveats(run: Run) -> list[str]:
    store = find_store(run)
    if store is None:
        return [
            f"The store was not found at {run.index['store']}, so this report lacks its caveats, "
            "its looks at the test split and its sound."
        ]
    said = [NOTES["synthetic"]] if store.facts.get("synthetic") else []
    said += [NOTES["oracle"]] if any(feature.oracle for feature in run.features.values()) else []
    taken = looks(store)
    declared = sum(look.declared for look in taken)
    count = f"The test split has had {counted(len(taken), 'look')}"
    count += f", {declared} of them declared as taken elsewhere." if declared else "."
    frozen = "This run is frozen." if seal_of(run) else "This run is not frozen."
    return [*said, *store.facts.get("caveats", ()), f"{count} {frozen}"]


def provenance_tables(run: Run) -> list[Table]:
    store, tables = find_store(run), []
    if store and (taken := entries(store)):
        rows = [[look.time, look.what, _kind(look)] for look in taken]
        tables.append(Table("Looks at the test split", ["When", "What", "Kind"], rows, "", 3))
    if (run.path / "provenance.json").is_file():
        provenance = read_json(run.path / "provenance.json")
        jobs = provenance.pop("jobs")
        rows = list(_flattened(provenance))
        rows += [[f"{job['condition']}, seed {job['seed']}", job["sha256"]] for job in jobs]
        caption = "Hashes of what the run was made from, and of each kept checkpoint."
        tables.append(Table("Provenance", ["Item", "Value"], rows, caption, 2, folded=True))
    return tables


def _kind(look: Look) -> str:
    if look.rescored:
        return "scored again, no new look"
    return "declared" if look.declared else "recorded"


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[list[str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}: ")
        elif value is not None:
            yield [prefix + key, str(value)]
