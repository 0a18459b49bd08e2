"""Every figure for a forecast: the dense metrics and the whole event protocol."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from floorcast.metrics.arrays import as_views
from floorcast.metrics.bootstrap import Bootstrap, Figure, Figures, ratio
from floorcast.metrics.decisions import (
    entries_over_speech,
    firing_rows,
    perceived_windows,
    uncovered_starts,
)
from floorcast.metrics.dense import dense_figures
from floorcast.metrics.events import (
    IN_SAMPLE,
    baseline_figures,
    curve_figures,
    operating_point,
    window_figures,
)
from floorcast.metrics.horizon_rule import event_scores
from floorcast.metrics.reference import Events, Pool, Reference
from floorcast.metrics.thresholds import Fitted, Wanted, fit_thresholds
from floorcast.metrics.vap import vap_figures
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import Labels

OPPORTUNITY = "opportunity_"


@dataclass
class Scorer:
    """Scores pooled forecasts on one reference, and does once what they all share."""

    reference: Reference
    bootstrap: Bootstrap
    wanted: Wanted = field(default_factory=Wanted)
    rules: Mapping[str, str] = field(default_factory=dict)  # tuned beforehand, by kind
    fitted_notes: tuple[str, ...] = ()  # for all that was fitted or tuned beforehand
    opportunities: Mapping[str, np.ndarray] = field(default_factory=dict)  # marked rows, by kind
    opportunity_notes: tuple[str, ...] = ()

    def figures(self, forecast: Forecast, fitted: Mapping[str, Fitted]) -> Figures:
        resampling = self.bootstrap if len(self.bootstrap.weights) > 1 else None
        dense = dense_figures(self.reference, forecast.probs, resampling)
        vap = vap_figures(self.reference, forecast.probs, self.bootstrap)
        return dense | self.event_figures(forecast, fitted) | vap

    def event_figures(self, forecast: Forecast, fitted: Mapping[str, Fitted]) -> Figures:
        scores, figures = event_scores(forecast), {}
        for (prefix, kind), events in self._events.items():
            found = curve_figures(events, scores[kind], self.bootstrap)
            given = fitted[kind].thresholds if kind in fitted else {}
            own = fit_thresholds(events, events.held(scores[kind]).max(axis=1), self.wanted)
            points = [(target, given[target], self.fitted_notes) for target in given]
            points += [(f"{target}_{IN_SAMPLE}", own[target], (IN_SAMPLE,)) for target in own]
            for target, threshold, notes in points:
                point = operating_point(events, scores[kind], threshold, self.bootstrap)
                if (prefix, kind) == ("", "entry"):
                    point["over_speech_per_hour"] = self._over_speech(forecast, scores, threshold)
                for name, figure in point.items():
                    found[f"{kind}_{name}_for_{target}", ""] = figure._replace(notes=notes)
            notes = self.opportunity_notes if prefix else ()
            for (metric, horizon), figure in (found | self._shared[prefix, kind]).items():
                figures[prefix + metric, horizon] = figure._replace(notes=figure.notes + notes)
        return figures | {("uncovered_starts", ""): uncovered_starts(self.reference)}

    def _over_speech(
        self, forecast: Forecast, scores: Mapping[str, np.ndarray], threshold: float
    ) -> Figure:
        windows = perceived_windows(self.reference, forecast.now)
        entries = firing_rows(windows, scores["entry"], threshold)
        count = entries_over_speech(self.reference.pool.labels, entries)
        return Figure(float(ratio(count, self.reference.events["entry"].hours)), count)

    @functools.cached_property
    def _events(self) -> dict[tuple[str, str], Events]:
        every = self.reference.events
        marked = {
            (OPPORTUNITY, kind): every[kind].marked_at(rows)
            for kind, rows in self.opportunities.items()
            if kind in every
        }
        return {("", kind): events for kind, events in every.items()} | marked

    @functools.cached_property
    def _shared(self) -> dict[tuple[str, str], Figures]:
        return {
            key: baseline_figures(events, self.rules.get(key[1]), self.fitted_notes, self.bootstrap)
            | window_figures(events, self.bootstrap)
            for key, events in self._events.items()
        }


def evaluate(
    labels: Labels | ArrayLike | Sequence[Labels | ArrayLike],
    forecasts: Forecast | ArrayLike | Sequence[Forecast | ArrayLike],
    timeline: str = "causal_valid",
) -> dict[tuple[str, str], float]:
    """Values by metric and horizon, such as `("map", "mean")` and `("false_entry_at_50", "")`.

    Give one view, or a list of each. `metrics.arrays` says what plain arrays may hold.
    """
    views, parts = as_views(labels, forecasts)
    pool, forecast = Pool(views), Forecast.join(parts)
    valid = forecast.extras.get("valid") if timeline == "causal_valid" else None
    scorer = Scorer(Reference(pool, timeline, valid), Bootstrap(pool.units, resamples=0))
    return {key: float(figure.value) for key, figure in scorer.figures(forecast, {}).items()}
