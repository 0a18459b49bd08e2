"""How well thresholds and probabilities carry over to new people, with no look at `test`.

The bundled recipe is trained, once, on each half of AMI's training teams, and scored on the other
half and on `select`. It only measures, and has no target.
"""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks._common import CACHE, Size, ami_store
from benchmarks.events import RECALL_TOLERANCE
from floorcast.corpora.recording import Corpus
from floorcast.errors import FloorcastError
from floorcast.metrics.horizon_rule import event_scores
from floorcast.metrics.protocol import RECALLS
from floorcast.metrics.reference import Events
from floorcast.metrics.survival import censoring_weights
from floorcast.metrics.thresholds import Wanted, fit_thresholds
from floorcast.store.store import write_store
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.windows import EVENT, KINDS
from floorcast.training.runner import run_recipe
from floorcast.training.scored_views import ScoredViews, views_by_mode

TEAM_LETTERS = 6  # ES2014a to ES2014d are one team's meetings
DESIGN_TEAMS = ("ES", "IS", "TS")  # only these are drawn: other meetings have no fixed team
FITTED_TEAMS, SCORED_TEAMS = (1, 3, 10), 5  # three are as large as `select`, and five as `test`
DRAWS = 500
FULL = "bundled", {"detected": ""}
QUICK = "timing", {"training": {"epochs": 1}}


def main(size: Size) -> dict[str, Any]:
    if size.test:
        raise FloorcastError("held-out-teams uses no test meetings")
    halves = [_HeldOut(*_trained_half(half, size)) for half in (0, 1)]
    rng, draws = np.random.default_rng(0), DRAWS // (10 if size.quick else 1)
    found: dict[str, Any] = {"teams": [len(half.teams) for half in halves]}
    for fitted in FITTED_TEAMS:
        errors = np.array([[*half.errors(fitted, rng)] for half in halves for _ in range(draws)])
        within = (errors >= -RECALL_TOLERANCE).all(axis=1)
        found[f"fitted_on_{fitted}"] = {
            "rms_error": round(np.sqrt(np.mean(errors**2)), 1),
            "all_hold_percent": round(100 * within.mean()),
        }
    for kind in KINDS:
        rows, forecasts, events = sum(half.sums_by_age(kind) for half in halves)
        found[f"{kind}_by_age"] = {
            "forecast": (forecasts / rows).round(3).tolist(),
            "observed": (events / rows).round(3).tolist(),
        }
    return found


def _trained_half(half: int, size: Size) -> tuple[ScoredViews, Forecast]:
    ami, folder = ami_store(), CACHE / f"half-{half}{'-quick' * size.quick}"
    trained = sorted({name[:TEAM_LETTERS] for name in ami.names("train")})[half::2]
    meetings = [
        dataclasses.replace(
            ami.recording(name), split="train" if name[:TEAM_LETTERS] in trained else "select"
        )
        for name in ami.names("train") + ami.names("select")
        if name.endswith("b") or not size.quick
    ]
    store = write_store(folder / "store", Corpus("ami", meetings))
    recipe, changes = QUICK if size.quick else FULL
    run = run_recipe(recipe, store.path, folder / "run", {"modes": ["group"], **changes})
    views = ScoredViews(run, views_by_mode(run, store, "select")["group"], None)
    return views, views.forecast(run.jobs[0])


class _HeldOut:
    """One model's windows in the meetings that it did not train on."""

    def __init__(self, views: ScoredViews, forecast: Forecast) -> None:
        self.events: dict[str, Events] = views.causal_valid.events
        self.held = {k: self.events[k].held(s) for k, s in event_scores(forecast).items()}
        self.peaks = {kind: held.max(axis=1) for kind, held in self.held.items()}
        of_view = np.array([name[:TEAM_LETTERS] for name, _ in views.names])
        self.teams = [team for team in np.unique(of_view) if team.startswith(DESIGN_TEAMS)]
        self.team_of = {
            kind: of_view[[views.pool.locate(row)[0] for row in events.windows.start]]
            for kind, events in self.events.items()
        }

    def errors(self, fitted: int, rng: np.random.Generator) -> Iterator[float]:
        """For one draw of teams: each threshold's recall, minus what was wanted."""
        order = rng.permutation(self.teams)
        for kind, events in self.events.items():
            peaks, windows = self.peaks[kind], events.windows
            fit = np.isin(self.team_of[kind], order[:fitted])
            scored = np.isin(self.team_of[kind], order[-SCORED_TEAMS:]) & (windows.outcome == EVENT)
            own = events.marked_at(windows.start[fit])
            thresholds = fit_thresholds(own, peaks[fit], Wanted(false_rate=()))
            for recall in RECALLS:
                yield 100 * np.mean(peaks[scored] >= thresholds[f"recall_{recall}"]) - recall

    def sums_by_age(self, kind: str) -> np.ndarray:
        """[3, 10]: the windows open at each age, their forecasts, and their events."""
        windows = self.events[kind].windows
        weights = censoring_weights(windows)
        parts = [1, self.held[kind], (windows.outcome == EVENT)[:, None]]
        return np.array([(weights * part).sum(axis=0) for part in parts])
