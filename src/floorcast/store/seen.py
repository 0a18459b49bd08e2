"""Which recordings a run or its bases trained on, known by their content in any store."""

from collections.abc import Iterable
from pathlib import Path

from floorcast import registry
from floorcast.errors import FloorcastError
from floorcast.settings import digest
from floorcast.store.recipe import Recipe
from floorcast.store.runs import Run, earlier_run, readable_digest
from floorcast.store.store import Store

SEEN = "seen_in_training"
UNCHECKED = "base_unchecked"  # a base is of format 1, and it or its store has gone or changed


def fingerprints(store: Store, names: Iterable[str]) -> set[str]:
    """Two recordings share one if they have the same media, speech timing or public name."""
    found, known = set(), store.corpus in registry.names("readers")
    public = known and getattr(registry.find("readers", store.corpus), "PUBLIC", False)
    for name in names:
        entry, speech = store.entries[name], store.recording(name).speech
        found |= {entry.id, entry.media}
        if speech:
            found.add(digest(sorted((span.start_ms, span.end_ms) for span in speech)))
        if public and not store.facts.get("synthetic"):
            found.add(digest([store.corpus, name]))
    return found - {""}


def training_names(recipe: Recipe, store: Store) -> list[str]:
    kept_out = store.names("calibration") if recipe.hold_out_calibration else []
    return [
        name
        for split in recipe.train_on
        for name in store.names(split)
        if not (split == "train" and name in kept_out)
    ]


def seen_by_base(recipe: Recipe, store: Store) -> set[str]:
    """A run answers for itself and its own bases. Of a checkpoint, the recipe must say."""
    if earlier := earlier_run(recipe):
        return trained_on(earlier, store)
    base = Path(recipe.base)
    declared = fingerprints(
        store, (n for split in recipe.seen_in_training for n in store.names(split))
    )
    lost = recipe.base and not base.exists() and base.suffix not in (".pt", ".pth")
    return declared | {UNCHECKED} if lost else declared


def trained_on(run: Run, at_hand: Store) -> set[str]:
    """Fingerprints. A run of format 1 recorded none, so they come from its store as it was."""
    if "trained_on" in run.index:
        return set(run.index["trained_on"])
    store = at_hand
    if readable_digest(store) != run.index.get("recordings"):
        try:
            store = run.store()
        except FloorcastError:
            return {UNCHECKED}
    if run.index.get("recordings") not in (None, readable_digest(store)):
        return {UNCHECKED}
    return fingerprints(store, training_names(run.recipe, store)) | seen_by_base(run.recipe, store)


def training_notes(run: Run, store: Store, split: str) -> list[str]:
    """The marks for figures on a split that the run, or any base behind it, may have trained on."""
    names = store.names(split)
    own = {
        *training_names(run.recipe, store),
        *(n for s in run.recipe.seen_in_training for n in store.names(s)),
    }
    if not own.isdisjoint(names):
        return [SEEN]
    if "trained_on" not in run.index and split != "test":
        return []
    seen = trained_on(run, store)
    if not seen.isdisjoint(fingerprints(store, names)):
        return [SEEN]
    return [UNCHECKED] if UNCHECKED in seen else []
