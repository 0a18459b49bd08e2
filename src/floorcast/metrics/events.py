"""Event metrics for one kind of window. One window is one vote, and rates are in percent."""

import numpy as np

from floorcast.metrics.baselines import baseline_peaks, tune_rule, window_curve
from floorcast.metrics.bootstrap import Bootstrap, Figure, Figures, ratio
from floorcast.metrics.curves import Curve, centred
from floorcast.metrics.protocol import RECALLS
from floorcast.metrics.reference import Events
from floorcast.metrics.survival import OUTCOMES, brier, cumulative_incidence, prior_by_age
from floorcast.timeline.rows import HORIZONS_S, ROW_S
from floorcast.timeline.windows import CENSORED, COMPETING, EVENT, NONE

IN_SAMPLE = "in_sample"
LEAST_WINDOWS = 10  # a rate over fewer gets no interval, as resampling them shows too little spread


def curve_figures(events: Events, scores: np.ndarray, bootstrap: Bootstrap) -> Figures:
    """What needs no threshold. `scores` has one value for each of the pool's rows."""
    kind, windows, held = events.kind, events.windows, events.held(scores)
    peaks, seen = held.max(axis=1), windows.outcome != CENSORED
    figures = _false_rates(events, peaks, bootstrap)
    with_none = Curve.of(windows.outcome[seen] == EVENT, peaks[seen])
    for recall in RECALLS:
        figure = Figure(float(with_none.false_rate_at(recall)), int(with_none.negatives[-1]))
        figures[f"false_{kind}_at_{recall}_with_none", ""] = figure
    for name, forecasts in [("brier", held), ("brier_prior", prior_by_age(windows))]:
        figures[f"{kind}_{name}", ""] = Figure(brier(windows, forecasts), int(windows.length.sum()))
    return figures


def window_figures(events: Events, bootstrap: Bootstrap) -> Figures:
    """What the labels alone decide: how windows end, and when."""
    kind, windows = events.kind, events.windows
    figures: Figures = {
        (f"{kind}_windows_{name}", ""): Figure(int((windows.outcome == index).sum()), len(windows))
        for index, name in enumerate(OUTCOMES)
    }
    incidence = 100 * cumulative_incidence(windows, events.unit, bootstrap)
    for outcome in (EVENT, COMPETING):
        for horizon, draws in zip(HORIZONS_S, incidence[:, outcome].T, strict=True):
            key = f"{kind}_incidence_{OUTCOMES[outcome]}", str(horizon)
            figures[key] = Figure(draws[0], len(windows), draws)
    return figures


def baseline_figures(
    events: Events, rule: str | None, rule_notes: tuple[str, ...], bootstrap: Bootstrap
) -> Figures:
    """With no `rule`, it is tuned on these windows."""
    rule_notes = rule_notes if rule else (IN_SAMPLE,)
    return {
        (f"baseline_{name}_{metric}", ""): figure._replace(notes=rule_notes * (name == "rule"))
        for name, peaks in baseline_peaks(events, rule or tune_rule(events)).items()
        for (metric, _), figure in _false_rates(events, peaks, bootstrap).items()
    }


def operating_point(
    events: Events, scores: np.ndarray, threshold: float, bootstrap: Bootstrap
) -> dict[str, Figure]:
    outcome, reached = events.windows.outcome, events.held(scores) >= threshold
    fired = np.asarray(reached.any(axis=1))

    def share_fired(*outcomes: int) -> Figure:
        among = np.isin(outcome, outcomes)
        draws = 100 * bootstrap.share(events.unit[among], fired[among])
        return _rate(draws, int(among.sum()))

    false = int((fired & (outcome == COMPETING)).sum())
    waits = reached.argmax(axis=1)[fired & (outcome == EVENT)]
    return {
        "threshold": Figure(threshold, len(outcome)),
        "recall": share_fired(EVENT),
        "false_rate": share_fired(COMPETING),
        "false_rate_with_none": share_fired(COMPETING, NONE)._replace(draws=None),
        "false_per_hour": Figure(float(ratio(false, events.hours)), false),
        "delay_s": Figure(float(ratio(waits.sum() * ROW_S, len(waits))), len(waits)),
    }


def _rate(draws: np.ndarray, *windows: int) -> Figure:
    """`windows` counts each outcome that the rate rests on, its own denominator first."""
    if min(windows) < LEAST_WINDOWS:
        draws[1:] = np.nan
    return Figure(draws[0], windows[0], draws)


def _false_rates(events: Events, peaks: np.ndarray, bootstrap: Bootstrap) -> Figures:
    outcome, exact = events.windows.outcome, window_curve(events, peaks)
    decided = np.isin(outcome, (EVENT, COMPETING))
    resampled = Curve.resampled(
        outcome[decided] == EVENT, peaks[decided], events.unit[decided], bootstrap, corners=True
    )
    figures: Figures = {}
    for recall in RECALLS:
        value = float(exact.false_rate_at(recall))
        draws = centred(resampled.false_rate_at(recall), value)
        figure = _rate(draws, int(exact.negatives[-1]), int(exact.positives[-1]))
        figures[f"false_{events.kind}_at_{recall}", ""] = figure
    return figures
