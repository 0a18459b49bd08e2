"""The residual on made-up stores of EasyCom's size and width, against a ridge read-out. Synthetic.

Figures are mean mAP on three held-out sessions. The ridge corrects the base's probabilities from
the states, with its penalty chosen by cross-validation over the sessions that it is given. It
is spared each session's offset, which it takes from the whole session, future included.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks._common import CACHE, Size
from benchmarks._planted import Planting, plant, sessions_store
from floorcast.formats.files import remove
from floorcast.report.results import Results
from floorcast.settings import merge
from floorcast.store.runs import Run
from floorcast.store.store import Store
from floorcast.training.runner import run_recipe, trained_task
from floorcast.training.scoring import select_map

ROWS, STRENGTHS = 7900, (0.4, 0.8, 1.6)
BASE: dict[str, Any] = {
    "training": {"epochs": 2, "learning_rate": 3e-3, "keep": "last"},
    "batches": {"windows": 32, "rows": 32, "context": 8},
    "model": {"base": {"inputs": ["senses.values"], "embedding": 32, "hidden": 32}},
}
OVERFIT = {
    "training": {"epochs": 25, "weight_decay": 0},
    "model": {"base": {"embedding": 256, "hidden": 64, "dropout": 0}},
}
ONE_SEED = {"seeds": [0], "train_on": ["train"], "scoring": {"resamples": 100}}
SCREEN = ONE_SEED | {
    "only": "audio",
    "model": {"branches": {"people": False, "audio": False}},
}


def main(size: Size) -> dict[str, Any]:
    folder, width = CACHE / f"planted{'-quick' * size.quick}", 64 if size.quick else 2048
    remove(folder)
    store = sessions_store(folder / "store", 600 if size.quick else ROWS)
    base = run_recipe("base-train", store.path, folder / "base", BASE)
    overfit = run_recipe("base-train", store.path, folder / "overfit", merge(BASE, OVERFIT))
    figures: dict[str, Any] = {}
    for strength in (0, *STRENGTHS):
        replant(store, Planting(strength, width=width), unseen=strength == STRENGTHS[2])
        one = stage_one(store, base, folder / f"one-{strength}")
        own = figures[f"strength {strength}"] = {"fused": gain(one), "ridge": ridge_gain(base)}
        if strength in (0, STRENGTHS[1]):
            changes = {"base": str(one.path), "only": "fused"}
            two = Results(run_recipe("stage-two", store.path, folder / f"two-{strength}", changes))
            own["stage_two"] = round(two.mean("fused") - Results(one).mean("fused"), 2)
        if strength == 0:
            own["oracle_screen"] = screen_change(store, folder)
        if strength in (0, STRENGTHS[2]):
            memorised = stage_one(store, overfit, folder / f"overfit-{strength}")
            own["overfit_base"] = {"fused": gain(memorised)}
        if strength == STRENGTHS[2]:
            own["overfit_base"]["ridge_on_unseen_sessions"] = ridge_gain(overfit, unseen=True)
        print(strength, own, file=sys.stderr)
    replant(store, Planting(6, "sign-flipped", width))
    flipped = {"fused": gain(stage_one(store, base, folder / "flipped")), "ridge": ridge_gain(base)}
    remove(store.path / "features")
    null, planted = figures["strength 0"], [figures[f"strength {own}"] for own in STRENGTHS]
    memorised = planted[2]["overfit_base"]
    met = [
        min(null["fused"], null["overfit_base"]["fused"]) >= -0.1,
        all(own["fused"] >= 0.8 * own["ridge"] for own in planted),
        flipped["fused"] >= 1,
        memorised["fused"] >= 0.5 * memorised["ridge_on_unseen_sessions"],
        min(null["stage_two"], planted[1]["stage_two"]) >= -0.2,
        null["oracle_screen"] >= -0.3,
    ]
    return {"synthetic": True, **figures, "non_linear": flipped, "target_met": all(met)}


def replant(store: Store, planting: Planting, unseen: bool = False) -> None:
    remove(store.feature_home("omni"))  # each takes 1.6 GB
    plant(store, planting, unseen)


def stage_one(store: Store, base: Run, folder: Path) -> Run:
    changes = ONE_SEED | {"base": str(base.path), "only": "frozen,fused"}
    return run_recipe("stage-one", store.path, folder, changes)


def gain(run: Run) -> float:
    results = Results(run)
    return round(results.mean("fused") - results.mean("frozen"), 2)


def screen_change(store: Store, folder: Path) -> float:
    """The screen's `audio`, with `senses` for sound, less the same model without states."""
    scores = []
    for name, states in [("screen", {}), ("screen-without", False)]:
        branches = {"senses": {"kind": "plain", "reads": ["senses.values"]}, "states": states}
        changes = merge(SCREEN, {"model": {"branches": branches}})
        scores.append(Results(run_recipe("oracle-screen", store.path, folder / name, changes)))
    return round(scores[0].mean("audio") - scores[1].mean("audio"), 2)


def ridge_gain(base: Run, unseen: bool = False) -> float:
    """With `unseen`, it is fitted on as many sessions that the base never saw."""
    store = base.store(sealed=False)
    task = trained_task(base, store, base.jobs[0], "cpu")
    given = store.names("test" if unseen else "train")
    labels, probs, states, moments = {}, {}, {}, {}
    for name in store.names("select") + given:
        recording = store.recording(name)
        labels[name] = recording.labels(recording.views[0])
        probs[name] = task.forecast(recording, recording.views[0]).probs
        errors = torch.tensor(np.eye(3, dtype="f4")[labels[name].future()[0]] - probs[name])
        states[name] = torch.tensor(store.arrays("omni", name)["states"]).float().mean(1)
        states[name] -= states[name].mean(0)
        moments[name] = (states[name].T @ states[name], states[name].T @ errors.flatten(1))

    def solve(names: list[str], penalty: float) -> torch.Tensor:
        gram, cross = (sum(moments[name][at] for name in names) for at in range(2))
        ridged = gram + penalty * gram.diagonal().mean() * torch.eye(len(gram))
        return torch.cholesky_solve(cross, torch.linalg.cholesky(ridged))

    def fitted(names: list[str]) -> torch.Tensor:
        def held_out_error(penalty: float) -> float:
            total = 0.0
            for held in filter(None, (names[start::3] for start in range(3))):
                weights = solve([name for name in names if name not in held], penalty)
                for gram, cross in map(moments.get, held):
                    total += float((weights * (gram @ weights - 2 * cross)).sum())
            return total

        return solve(names, min((0.1, 0.3, 1, 3, 10, 30, 100, 1000), key=held_out_error))

    held, weights = store.names("select"), fitted(given)
    corrected = [probs[n] + (states[n] @ weights).numpy().reshape(-1, 10, 3) for n in held]
    truth, valid = [labels[n] for n in held], [np.ones(len(labels[n]), bool) for n in held]
    before = select_map(truth, [probs[name] for name in held], valid)
    return round(select_map(truth, corrected, valid) - before, 2)
