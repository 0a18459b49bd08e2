"""The visible-speaker estimator and the learned branch, on the rendered corpus's unseen talkers.

It checks the pipeline and is not evidence. The full size scores the test sessions through the seal,
and `--quick` scores `select`. As in the oracle screen, the states branch is left out.
`learned` and `learned-boxes` hear one channel; `learned-array` is `learned` with the array.
"""

import itertools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import floorcast
from benchmarks._common import CACHE, DATA, Size, cpu_seconds
from benchmarks._rendered import rendered_store
from benchmarks._studies import differences, means
from floorcast.corpora.render import Options, render
from floorcast.formats.media import probe, read_pictures
from floorcast.frontend.media_rows import PICTURES_PER_ROW, load_sound
from floorcast.frontend.resample import ROW_SAMPLES
from floorcast.report.results import Results
from floorcast.runtime.model import Model
from floorcast.settings import parse_assignments
from floorcast.store.seal import freeze
from floorcast.studies.visible_speakers.reports.visible_speakers import (
    learned_conditions,
    oracle_gap_share,
)
from floorcast.training.export import export
from floorcast.training.extract import extract
from floorcast.training.runner import run_recipe, score_test

LEAST_AP, LEAST_SHARE, LEAST_SPEED = 85, 0.6, 2
SPEED_SECONDS = 20
SETTINGS = [
    "model.branches.states=false",
    'conditions.learned-array.model.branches.people={feature="array-speakers", gets="pooled"}',
]


def main(size: Size) -> dict[str, Any]:
    store = rendered_store(size.quick).path
    for feature in ("faces", "boxed-faces", "direction"):
        extract(store, feature)
    changes = parse_assignments([*SETTINGS, *["seeds=[0]"] * size.quick])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        estimator = run_recipe("speaker-estimator", store, folder / "estimator")
        for feature in ("speakers", "boxed-speakers"):
            extract(store, feature, {"run": estimator.path, "array": False})
        extract(store, "speakers", {"run": estimator.path}, name="array-speakers")
        study = run_recipe("visible-speakers", store, folder / "study", changes)
        for run in [] if size.quick else [estimator, study]:
            freeze(run)
            score_test(run.path)
        export(study.path, folder / "model", "learned")
        speed = _speed(floorcast.load(folder / "model"))
        ap, results = _estimator_figures(Results(estimator)), Results(study)
        shares = {name: _share(results, name) for name in learned_conditions(results)}
        return {
            "synthetic": True,
            "split": results.split,
            "estimator": ap,
            "map_0.2": means(results, "map", "0.2"),
            "differences_0.2": differences(results, "map", "0.2"),
            "gap_share_0.2": shares,
            **speed,
            # The corpus's boxes say which faces are visible; the detector's AP adds its misses.
            "target_met": ap["boxed-faces"]["speaking_ap"] >= LEAST_AP
            and all(
                own["speaking_ap"] > own[f"speaking_ap_{what}_shifted"]
                for own in ap.values()
                for what in ("sound", "faces")
            )
            and all(share and share["value"] >= LEAST_SHARE for share in shares.values())
            and speed["times_real_time"] >= LEAST_SPEED,
        }


def _estimator_figures(results: Results) -> dict[str, dict[str, float]]:
    return {
        condition: {metric: round(results.mean(condition, metric), 2) for metric in results.metrics}
        for condition in results.run.conditions
    }


def _share(results: Results, condition: str) -> dict[str, Any] | None:
    share = oracle_gap_share(results, condition)
    if share is None:
        return None
    return {"value": round(share.value, 3), "interval": [round(share.low, 3), round(share.high, 3)]}


def _speed(model: Model) -> dict[str, float]:
    """A stream fed one row at a time. Decoding the video and forecasting are in the time too."""
    folder = CACHE / "four-faces"
    if not folder.is_dir():
        scene: dict[str, Any] = {
            "guests": 4,
            "out_of_view": 0,
            "height": 360,
            "sample_rate": 16_000,
        }
        render(folder, Options(data=DATA, sessions=[12], seconds=SPEED_SECONDS, **scene))
    (video,) = folder.rglob("*.mp4")
    sound, seen = load_sound(video).mean(axis=0), []

    def watch() -> None:
        stream, pictures = model.stream(), read_pictures(video, probe(video).width - 640)
        for row in sound.reshape(-1, ROW_SAMPLES)[: 5 * SPEED_SECONDS]:
            forecast = stream.push(row, frames=list(itertools.islice(pictures, PICTURES_PER_ROW)))
            seen.append(forecast.extras["speakers.visible"].sum())

    return {
        "times_real_time": round(SPEED_SECONDS / cpu_seconds(watch, repeats=2), 1),
        "faces_tracked": round(float(np.mean(seen)), 2),
    }
