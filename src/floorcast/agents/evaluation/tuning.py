"""Fit the fusion and the policy to a builder's calls, and keep the result only if it helps."""

import dataclasses
import itertools
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from floorcast.agents.evaluation.evaluate import each_call, notes
from floorcast.agents.evaluation.figures import Moments, joined
from floorcast.agents.evaluation.forecasting import ForecastCall, forecast_call, load_model
from floorcast.agents.evaluation.replay import Outcomes, pause_rows, pause_scores, replay
from floorcast.errors import FloorcastError
from floorcast.formats.files import atomic, write_json
from floorcast.metrics.cut_offs import Scores
from floorcast.runtime.manifest import INDEX, read_manifest
from floorcast.runtime.policy import Policy
from floorcast.runtime.stages._base import sigmoid
from floorcast.runtime.thresholds import USUAL_ENTER, falling
from floorcast.voice.fusion import fit_change
from floorcast.voice.stages.turn_end import FUSION, Weights

LEAST_TURN_ENDS = LEAST_PAUSES = 15
FOLDS, FITTED_ROWS = 4, 3
SILENCES_S = np.arange(1, 101) / 20
GRID = [
    {"enter_threshold": threshold, "min_wait_s": least_s, "max_wait_s": round(least_s + more_s, 2)}
    for least_s in (0.15, 0.25, 0.4, 0.6, 0.8, 1.0, 1.2, 1.4, 1.7, 2.0, 2.5, 3.0)
    for more_s in (0.2, 0.4, 0.7, 1.0, 1.5, 2.25, 3.5)
    for threshold in (0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 1.0)
    if least_s + more_s <= SILENCES_S[-1]
]
NEAR_PERCENT, NEAR_S = 3, 0.05  # so far past what is wanted still meets it


class Wanted(NamedTuple):
    """One of the two bounds, within which the other figure is to be least."""

    cut_off_percent: float | None
    delay_s: float | None


class Fit(NamedTuple):
    change: np.ndarray  # of the fusion's weights
    policy: dict[str, float]


def tune(
    sources: Sequence[Path],
    wearer: str | None,
    output: Path,
    model: Path | None = None,
    *,
    cut_off_percent: float | None = None,
    delay_s: float | None = None,
    jobs: int = 1,
) -> dict[str, Any]:
    """Write a model folder. With nothing wanted, the delay stays and cut-offs are to fall."""
    if cut_off_percent is not None and delay_s is not None:
        raise FloorcastError("give a wanted cut-off rate or a wanted delay, not both")
    if output.exists() and (output.is_file() or any(output.iterdir())):
        raise FloorcastError(f"{output} is not empty; tune into a new folder")
    loaded = load_model(model)
    calls, skipped = each_call(sources, wearer, jobs, forecast_call, model)
    moments = Moments.of(calls)
    ends, holds = int(moments.ends.sum()), int(moments.holds.sum())
    if ends < LEAST_TURN_ENDS or holds < LEAST_PAUSES or len(calls) < 2:
        raise FloorcastError(
            f"too few turns to tune on: {ends} turn ends and {holds} pauses in {len(calls)} "
            f"calls; it takes {LEAST_TURN_ENDS}, {LEAST_PAUSES} and 2, and hundreds are better"
        )
    before = joined([replay(call, Policy.for_model(loaded)) for call in calls])
    if cut_off_percent is None and delay_s is None:
        delay_s = float(moments.delays_s(before).mean())
    wanted, folds = Wanted(cut_off_percent, delay_s), min(FOLDS, len(calls))
    fits = [
        _fit([c for at, c in enumerate(calls) if at % folds != k], wanted) for k in range(folds)
    ]
    after = joined([_replay(call, fits[at % folds]) for at, call in enumerate(calls)])
    fit = _fit(calls, wanted) if _helps(moments, before, after, wanted) else None
    summary = {
        "calls": len(calls),
        "turn_ends": ends,
        "pauses": holds,
        "wanted": {name: value for name, value in wanted._asdict().items() if value is not None},
        "before": moments.figures(before),
        "after": moments.figures(after),
        "tuned": fit is not None,
        "policy": fit.policy if fit else loaded.policy_settings,
        "notes": notes(calls, skipped),
    }
    _write(loaded.folder, output, fit, summary)
    return summary


def _fit(calls: list[ForecastCall], wanted: Wanted) -> Fit:
    inputs, logits, ended = [np.zeros((0, len(FUSION)))], [np.zeros(0)], []
    for call, pause in ((one, pause) for one in calls for pause in one.pauses):
        own = call.rows[pause_rows(call, pause)][:FITTED_ROWS][-1:]
        if pause.outcome != "censored" and len(own) and pause.length_s >= 0.2:
            inputs.append(own.extras["fusion_inputs"])
            logits.append(_logit(own.enter))
            ended.append(pause.outcome == "end")
    change = fit_change(np.concatenate(inputs), np.concatenate(logits), np.array(ended))
    calls = [_fused(call, change) for call in calls]
    moments = Moments.of(calls)
    if not (moments.ends.any() and moments.holds.any()):
        return Fit(change, {})
    figures = _estimates(moments, Scores.from_lists([s for c in calls for s in pause_scores(c)]))
    bound = int(wanted.cut_off_percent is None)
    limit: Any = wanted[bound]
    aim = limit
    for last in (False, True):  # the estimates' error is then allowed for
        excess = np.maximum(figures[:, bound] - aim, 0)
        best = np.lexsort((figures[:, bound], figures[:, 1 - bound], excess))[0]
        if not last:
            outcomes = joined([replay(call, Policy(**GRID[best])) for call in calls])
            true = 100 * moments.cut_offs(outcomes).mean(), moments.delays_s(outcomes).mean()
            aim = limit - (true[bound] - figures[best, bound])
    return Fit(change, GRID[best])


def _estimates(moments: Moments, scores: Scores) -> np.ndarray:
    """[GRID, 2]: cut-offs in percent, and the mean delay, from each pause's highest `enter`."""
    best = np.stack(
        [np.where(scores.times_s <= s, scores.values, 0).max(axis=1) for s in SILENCES_S], axis=1
    )
    lowered = min(1, best[moments.ends, -1].mean() / USUAL_ENTER)
    holds, ends, lengths_s = (
        best[moments.holds],
        best[moments.ends],
        moments.lengths_s[moments.holds],
    )
    figures = []
    for (least_s, most_s), own in itertools.groupby(
        GRID, lambda s: (s["min_wait_s"], s["max_wait_s"])
    ):
        shape = np.array([falling(lowered, s, least_s, most_s) for s in SILENCES_S])
        shape[least_s - 1e-6 > SILENCES_S] = np.inf
        for settings in own:
            cut_s, delay_s = (
                SILENCES_S[(side >= settings["enter_threshold"] * shape).argmax(axis=1)]
                for side in (holds, ends)
            )
            figures.append((100 * np.mean(cut_s < lengths_s), delay_s.mean()))
    return np.array(figures)


def _logit(probabilities: Any) -> np.ndarray:
    bounded = np.clip(probabilities, 1e-6, 1 - 1e-6)
    return np.log(bounded / (1 - bounded))


def _fused(call: ForecastCall, change: np.ndarray) -> ForecastCall:
    enter = sigmoid(_logit(call.rows.enter) + call.rows.extras["fusion_inputs"] @ change)
    return dataclasses.replace(call, rows=dataclasses.replace(call.rows, enter=enter))


def _replay(call: ForecastCall, fit: Fit) -> Outcomes:
    return replay(_fused(call, fit.change), Policy(**fit.policy))  # type: ignore[arg-type]


def _helps(moments: Moments, before: Outcomes, after: Outcomes, wanted: Wanted) -> bool:
    """It comes nearer a bound that was missed, or keeps the bound and clearly betters the rest."""
    pairs = [(100.0 * moments.cut_offs(own), moments.delays_s(own)) for own in (before, after)]
    bound = int(wanted.cut_off_percent is None)
    limit: Any = wanted[bound]
    was, now = (own[bound].mean() for own in pairs)
    near = (NEAR_PERCENT, NEAR_S)[bound]
    if was > limit + near / 3:
        return bool(now < was)
    gains = pairs[0][1 - bound] - pairs[1][1 - bound]
    return bool(now <= limit + near and gains.mean() > 1.5 * gains.std() / np.sqrt(len(gains)))


def _write(source: Path, output: Path, fit: Fit | None, summary: dict[str, Any]) -> None:
    manifest = read_manifest(source).model_dump(mode="json")
    if fit:
        weights = Weights.parse(manifest["stages"]["turn-end"], source).model_dump()
        changed = {
            n: weights[n] + round(c, 4) for n, c in zip(FUSION, fit.change.tolist(), strict=True)
        }
        manifest["stages"]["turn-end"], manifest["policy"] = weights | changed, fit.policy
        manifest["thresholds"].get("modes", {}).pop("pair", None)  # fitted to the earlier `enter`
    manifest["source"]["tuning"] = summary
    with atomic(output) as draft:
        draft.mkdir()
        for file in source.iterdir():
            if file.is_file():
                shutil.copyfile(file, draft / file.name)
        write_json(draft / INDEX, manifest)
