"""From a run to a model folder that `floorcast.load` opens."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from floorcast.errors import FloorcastError
from floorcast.formats.files import atomic, file_digest, read_json, write_json
from floorcast.runtime.graph import Graph
from floorcast.runtime.manifest import BUNDLED, FORECASTER, INDEX, LISTENER, EndingWeights, Manifest
from floorcast.store.runs import Job, Run
from floorcast.training.runner import trained_task


def export(
    run_path: str | Path,
    output: str | Path,
    condition: str | None = None,
    seed: int | None = None,
    listener: str | Path | None = None,
    ending: Mapping[str, float] | None = None,
    half: bool = False,
) -> Manifest:
    """A forecaster that reads activity gets the run `listener`'s model, or the bundled one.

    `half` stores the weights in 16 bits.
    """
    run, output = Run(run_path), Path(output)
    if not run.recipe.forecasts:
        raise FloorcastError(f"{run.path} is not a forecaster's run, so it is not a whole model")
    if condition is None and len(run.conditions) > 1:
        raise FloorcastError(f"choose a condition with --condition: {', '.join(run.conditions)}")
    if output.exists() and any(output.iterdir()):
        raise FloorcastError(f"{output} is not empty; export to a new folder")
    job = Job(condition or run.conditions[0], run.seeds[0] if seed is None else seed)
    store, weights = run.store(), EndingWeights.parse(ending or {}, "--ending")
    with atomic(output) as draft:
        draft.mkdir()
        parts = trained_task(run, store, job, "cpu").export(draft, half)
        if any(name.startswith("activity.") for name in Graph(draft / FORECASTER, 1).inputs):
            if listener:
                heard = Run(listener)
                trained_task(heard, heard.store(), heard.jobs[0], "cpu").export(draft, half)
            else:
                shutil.copyfile(BUNDLED / LISTENER, draft / LISTENER)
        thresholds = run.folder(job) / "thresholds.json"
        manifest = Manifest(
            **parts,
            ending=weights,
            thresholds=read_json(thresholds) if thresholds.exists() else {},
            source={
                "corpus": store.corpus,
                "synthetic": bool(store.facts.get("synthetic")),
                **job._asdict(),
                "checkpoint": file_digest(run.checkpoint(job)),
            },
        )
        write_json(draft / INDEX, manifest.model_dump(mode="json"))
    return manifest
