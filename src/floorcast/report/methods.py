"""What a paper's methods must say of some conditions: counts, hashes and looks."""

from collections.abc import Sequence
from typing import Any

from floorcast.formats.files import read_json
from floorcast.report.budgets import budget
from floorcast.report.caveats import NOTES
from floorcast.report.results import Entrant
from floorcast.report.wording import counted, sentences, series
from floorcast.store.ledger import looks
from floorcast.store.runs import PROVENANCE, Job
from floorcast.store.seal import seal_of
from floorcast.timeline.rows import ROW_S


def method_facts(shown: Sequence[Entrant]) -> dict[str, Any]:
    _, results, condition = shown[0]
    stores = {e.results.store.path.resolve(): e.results.store for e in shown if e.results.store}
    splits: dict[str, dict[str, float]] = {}
    for entry in results.store.entries.values() if results.store else ():
        own = splits.setdefault(entry.split, {"recordings": 0, "hours": 0})
        own["recordings"] += 1
        own["hours"] += entry.rows * ROW_S / 3600
    notes = {note for e in shown for note in e.results.notes(e.condition)}
    return {
        "corpus": read_json(results.run.path / PROVENANCE)["corpus"],
        "splits": splits,
        "scored_split": results.split,
        "scored_rows": results.lines(condition, "map", "0.2")[0].count,
        "resamples": min(entrant.results.run.recipe.scoring.resamples for entrant in shown),
        "units": results.scores.units,
        "unit_kind": results.scores.unit_kind,
        "event_protocol": results.scores.protocol,
        "looks": [look.time for s in stores.values() for look in looks(s)] if stores else None,
        "marks": [text for note, text in NOTES.items() if note in notes],
        "conditions": list(map(_condition_facts, shown)),
    }


def _condition_facts(entrant: Entrant) -> dict[str, Any]:
    name, results, condition = entrant
    run, provenance = results.run, read_json(results.run.path / PROVENANCE)
    facts = {"label": name, "condition": condition, "seeds": run.seeds, "folds": len(run.folds)}
    facts |= {
        key: provenance[key] for key in ("recipe", "code", "recordings", "features", "versions")
    }
    facts |= {"plugins": run.index.get("plugins", {}), "seal": (seal_of(run) or {}).get("seal")}
    if not run.recipe.imported:
        trained = run.summary(Job(condition, run.seeds[0]))["trained_parameters"]
        facts |= {"training": str(budget(run, condition)), "trained_parameters": trained}
    return facts


def method_paragraph(facts: dict[str, Any]) -> str:
    sizes = [
        f"{counted(own['recordings'], split + ' recording')} ({own['hours']:.3g} h)"
        for split, own in facts["splits"].items()
    ]
    taken, protocol = facts["looks"], facts["event_protocol"]
    return sentences(
        f"The corpus is {facts['corpus']}" + (f", with {series(sizes)}." if sizes else "."),
        "Every 0.2 s, each model forecasts who speaks at ten horizons up to 2 s.",
        f"Scores are on {counted(facts['scored_rows'], 'row')} of the split "
        f"{facts['scored_split'].replace('_', ' ')}.",
        f"Intervals come from {facts['resamples']:,} paired resamples of {facts['units']:,} "
        f"{facts['unit_kind']}.",
        f"Events follow version {protocol['version']} of the protocol ({protocol['hash']}).",
        "The ledger of looks at the test split was not found."
        if taken is None
        else f"The test split has had {counted(len(taken), 'look')}.",
        *map(_condition_sentence, facts["conditions"]),
        *facts["marks"],
    )


def _condition_sentence(own: dict[str, Any]) -> str:
    parts = [
        counted(len(own["seeds"]), "seed"),
        *[counted(own["folds"], "fold")] * bool(own["folds"]),
    ]
    if "training" in own:
        parts += [own["training"], counted(own["trained_parameters"], "trained parameter")]
    hashes = {key: own[key] for key in ("recipe", "code", "seal") if own[key]} | own["plugins"]
    named = ", ".join(f"{key} {value}" for key, value in hashes.items())
    origin = "" if "training" in own else " was imported, and"
    return f"{own['label']}{origin} had {series(parts)} ({named})."
