"""Plots of wrong entries and yields, and the worst of them to hear."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from floorcast.report.charts import Chart, Figure, Series, reference_style, style
from floorcast.report.event_tables import BASELINES
from floorcast.report.excerpts import sound_excerpts, transcript
from floorcast.report.results import Results, find_store
from floorcast.report.wording import capital, sentences, series

BEFORE_S, AFTER_S = 4, 2  # of sound and words around a mistake
EVENTS = {"entry": "the wearer starts first", "yield": "the wearer stops first"}
RIVALS = {"entry": "another starts first", "yield": "the other stops first"}


def plot_data(results: Results, kind: str) -> dict[str, dict[str, Any]]:
    """By condition, at the first seed."""
    names = {results.label(name): name for name in results.run.conditions}
    return {
        names[data["condition"]]: data
        for data in results.scores.events
        if data["condition"] in names
        and (data["seed"], data["kind"]) == (results.run.seeds[0], kind)
    }


def event_figure(results: Results, kind: str) -> Figure:
    plots = plot_data(results, kind)
    curves, reliability, incidence = [], [], []
    for name, data in plots.items():
        own, curve, bins = (
            style(results.run.conditions.index(name)),
            data["curve"],
            data["reliability"],
        )
        dots = [
            (point["recall"], point["false_rate"], f"{name}: {point['target'].replace('_', ' ')}")
            for point in data["points"]
            if not point["in_sample"] and None not in (point["recall"], point["false_rate"])
        ]
        curves.append(Series(name, curve["recall"], curve["false_rate"], own, dots=dots))
        dots = [
            (forecast, observed, f"{name}: {count:,.0f} rows")
            for forecast, observed, count in zip(
                bins["forecast"], bins["observed"], bins["count"], strict=True
            )
            if None not in (forecast, observed)
        ]
        reliability.append(Series(name, bins["forecast"], bins["observed"], own, dots=dots))
    for data in list(plots.values())[:1]:
        curves[:0] = [
            Series(BASELINES[key], curve["recall"], curve["false_rate"], reference_style(index))
            for index, (key, curve) in enumerate(data["baselines"].items())
        ]
        reliability.insert(0, Series("perfect", [0, 1], [0, 1], reference_style(4)))
        outcomes = {"event": EVENTS[kind], "competing": RIVALS[kind]}
        of = data["incidence"]
        incidence = [
            Series(text, of["time_s"], of[key], style(index), (of[f"{key}_low"], of[f"{key}_high"]))
            for index, (key, text) in enumerate(outcomes.items())
        ]
    by_rule = [name for name, data in plots.items() if data["source"] == "horizons"]
    caption = sentences(
        f"Seed {results.run.seeds[0]}.",
        "Any dots on a false-rate curve are thresholds fitted on other rows.",
        "Incidence is Aalen-Johansen's, with 95% bands; it describes the data, not a model.",
        f"With no event head, a rule on the ten horizons gives the scores of {series(by_rule)}."
        if by_rule
        else "",
    )
    charts = [
        Chart("False rate against recall", "Recall (%)", "False rate (%)", curves),
        Chart("Reliability", "Forecast", "Observed", reliability),
        Chart("Cumulative incidence", "Time since the window opened (s)", "Percent", incidence),
    ]
    drawn = [c for c in charts if any(c.points(line.x, line.y) for line in c.series)]
    return Figure(f"{capital(kind)}: curves", drawn, caption)


@dataclass
class Mistake:
    recording: str
    view: str
    time_s: float
    score: float
    wearer: Sequence[str] = ()
    before: Sequence[tuple[str, str]] = ()  # speakers and what they said
    after: Sequence[tuple[str, str]] = ()
    sound: str | None = None


@dataclass(frozen=True)
class Mistakes:
    kind: ClassVar[str] = "mistakes"

    title: str
    caption: str
    by_condition: dict[str, list[Mistake]]


def worst_mistakes(results: Results, kind: str) -> Mistakes:
    plots = plot_data(results, kind)
    each = 10 if len(plots) == 1 else 5
    by_condition = {
        name: [
            Mistake(w["recording"], w["view"], w["time_s"], w["score"])
            for w in data["worst"][:each]
        ]
        for name, data in plots.items()
        if data["worst"]
    }
    _add_excerpts(results, [mistake for found in by_condition.values() for mistake in found])
    caption = (
        f"Seed {results.run.seeds[0]}: the highest scores in windows where "
        f"{RIVALS[kind]}. Words and sound run from {BEFORE_S} s before that moment, which is "
        f"marked, to {AFTER_S} s after it."
    )
    plural = {"entry": "entries", "yield": "yields"}[kind]
    return Mistakes(f"The worst false {plural}", caption, by_condition)


def _add_excerpts(results: Results, mistakes: list[Mistake]) -> None:
    # There are test scores only after `test`, which has recorded its look.
    store = find_store(results.run, sealed=results.split != "test")
    by_recording = defaultdict(list)
    for mistake in mistakes:
        by_recording[mistake.recording].append(mistake)
    for name, found in by_recording.items():
        if store is None or name not in store.entries:
            continue
        recording = store.recording(name)
        wearers = {view.name: view.wearer for view in recording.views}
        passages = [(m.time_s - BEFORE_S, m.time_s + AFTER_S) for m in found]
        for mistake, sound in zip(found, sound_excerpts(recording, passages), strict=True):
            mistake.sound, mistake.wearer = sound, wearers.get(mistake.view, ())
            mistake.before = transcript(recording, mistake.time_s - BEFORE_S, mistake.time_s)
            mistake.after = transcript(recording, mistake.time_s, mistake.time_s + AFTER_S)
