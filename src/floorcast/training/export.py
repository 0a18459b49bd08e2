"""From a run to a model folder that `floorcast.load` opens."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from floorcast import registry
from floorcast.errors import FloorcastError
from floorcast.formats.files import atomic, file_digest, read_json, write_json
from floorcast.runtime.graph import Graph
from floorcast.runtime.manifest import BUNDLED, FORECASTER, INDEX, Manifest
from floorcast.settings import merge
from floorcast.store.runs import Job, Run
from floorcast.training.runner import trained_task


def export(
    run_path: str | Path,
    output: str | Path,
    condition: str | None = None,
    seed: int | None = None,
    parts: Sequence[str | Path] = (),
    settings: Mapping[str, Any] | None = None,
    half: bool = False,
) -> Manifest:
    """Each stage that the forecaster needs comes from a run in `parts`, or is the bundled one.

    `settings` are the stages' options. `half` stores the weights in 16 bits.
    """
    run, output = Run(run_path), Path(output)
    if not run.recipe.forecasts:
        raise FloorcastError(f"{run.path} is not a forecaster's run, so it is not a whole model")
    if condition is None and len(run.conditions) > 1:
        raise FloorcastError(f"choose a condition with --condition: {', '.join(run.conditions)}")
    if output.exists() and any(output.iterdir()):
        raise FloorcastError(f"{output} is not empty; export to a new folder")
    job = Job(condition or run.conditions[0], run.seeds[0] if seed is None else seed)
    store = run.store()
    with atomic(output) as draft:
        draft.mkdir()
        own = trained_task(run, store, job, "cpu").export(draft, half)
        for part in map(Run, parts):
            if part.recipe.forecasts:
                raise FloorcastError(f"{part.path} is a forecaster's run, and a model has only one")
            trained_task(part, part.store(), part.jobs[0], "cpu").export(draft, half)
        stages = _add_stages(draft, merge(own.pop("stages", {}), settings or {}))
        thresholds = run.folder(job) / "thresholds.json"
        manifest = Manifest(
            **own,
            stages=stages,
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


def _add_stages(folder: Path, settings: Mapping[str, Any]) -> dict[str, Any]:
    inputs, stages = Graph(folder / FORECASTER, 1).inputs, {}
    known = {name: registry.find("stages", name).Stage for name in registry.names("stages")}
    for name, stage in sorted(known.items(), key=lambda item: item[1].order):
        if any(each.startswith(stage.needed_for) for each in inputs):
            options = stage.Options.parse(settings.get(name, {}), f"--set {name}")
            stages[name] = options.model_dump(mode="json")
            for file in stage.files_for(options):
                if not (folder / file).exists():
                    shutil.copyfile(BUNDLED / file, folder / file)
    for name in sorted(settings.keys() - stages.keys()):
        raise FloorcastError(f"--set {name}: this model's stages are {', '.join(stages)}")
    return stages
