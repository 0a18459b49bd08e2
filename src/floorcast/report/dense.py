"""Dense scores in detail: curves over horizons, paired differences and seed spread."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from floorcast.report.budgets import unequal_among, unequal_pairs
from floorcast.report.caveats import marks, stamp
from floorcast.report.charts import Chart, Figure, Series, reference_style, style
from floorcast.report.results import Entrant, Results, entrants
from floorcast.report.study import BaseStudy
from floorcast.report.study_table import UNITS, figures
from floorcast.report.tables import Table
from floorcast.report.verdicts import beats
from floorcast.report.wording import (
    METRIC_NAMES,
    MISSING,
    capital,
    counted,
    metric_name,
    number,
    sentences,
    with_interval,
)
from floorcast.timeline.rows import HORIZONS_S

HORIZONS = [f"{horizon:.1f}" for horizon in HORIZONS_S]
HORIZON_AXIS = "Horizon (s)"
COMPARED = (("map", "0.2"), ("map", "mean"), ("onset_ap", "mean"), ("offset_ap", "mean"))
COMPARED_EVENTS = (("false_entry_at_50", ""), ("false_yield_at_50", ""))


def horizon_figure(shown: Sequence[Entrant], caption: str) -> Figure:
    def chart(metric: str) -> Chart:
        lines = [
            Series(name, HORIZONS_S, [results.mean(c, metric, h) for h in HORIZONS], style(index))
            for index, (name, results, c) in enumerate(shown)
        ]
        return Chart(capital(METRIC_NAMES[metric]), HORIZON_AXIS, "Percent", lines)

    caption = sentences("On the causal-valid timeline.", caption, unequal_among(shown))
    return Figure("Scores over horizons", list(map(chart, METRIC_NAMES)), caption)


def difference_tables(results: Results) -> list[Table]:
    scores = results.scores
    units = counted(scores.units, scores.unit_kind.removesuffix("s"))
    units += " of 60 s" if scores.unit_kind == "blocks" else ""
    caption = sentences(
        f"First minus second, in points, with 95% intervals from resampling {units}. "
        "Bold: clear of zero, with one sign in every seed.",
        stamp(results),
        unequal_pairs(results, results.comparisons),
    )
    return [
        _difference_table(results, "Paired differences in dense scores", COMPARED, caption),
        _difference_table(
            results,
            "Paired differences in false rates",
            COMPARED_EVENTS,
            f"Lower is better. {caption}",
        ),
    ]


def _difference_table(
    results: Results, title: str, columns: Sequence[tuple[str, str]], caption: str
) -> Table:
    rows, strong = [], set()
    for row, (first, second) in enumerate(results.comparisons):
        cells = [with_interval(results.difference(first, second, *c), sign="+") for c in columns]
        rows.append([f"{first} \N{MINUS SIGN} {second}", *cells])
        for column, metric in enumerate(columns, 1):
            if beats(results, first, second, *metric) or beats(results, second, first, *metric):
                strong.add((row, column))
    header = ["Comparison", *(capital(metric_name(*column)) for column in columns)]
    return Table(title, header, rows, caption, strong=frozenset(strong))


def difference_figure(results: Results) -> Figure:
    charts, zero = [], Series("no difference", HORIZONS_S, [0] * len(HORIZONS), reference_style())
    for first, second in results.comparisons:
        estimates = [results.difference(first, second, "map", horizon) for horizon in HORIZONS]
        value, low, high = np.array(
            [[e.value, e.low, e.high] if e else [np.nan] * 3 for e in estimates]
        ).T
        line = Series("difference in mAP", HORIZONS_S, value, style(0), (low, high))
        charts.append(
            Chart(f"{first} \N{MINUS SIGN} {second}", HORIZON_AXIS, "Points", [zero, line])
        )
    unequal = unequal_pairs(results, results.comparisons)
    caption = sentences("Bands are 95% intervals at each horizon.", unequal)
    return Figure("Differences over horizons", charts, caption)


def seed_table(results: Results) -> Table:
    def row(name: str, values: np.ndarray, sign: str = "") -> list[str]:
        spread = number(values.std(ddof=1), 3) if len(values) > 1 else MISSING
        return [name, *(number(value, 3, sign) for value in values), spread]

    seeds = results.run.seeds
    by_seed = {
        name: {line.seed: line.value for line in results.lines(name)}
        for name in results.run.conditions
    }
    values = {name: np.array([found[seed] for seed in seeds]) for name, found in by_seed.items()}
    rows = [row(name, each) for name, each in values.items()]
    rows += [
        row(f"{first} \N{MINUS SIGN} {second}", values[first] - values[second], "+")
        for first, second in results.comparisons
    ]
    header = ["Mean mAP", *(f"Seed {seed}" for seed in seeds), "Standard deviation"]
    caption = sentences(
        "The intervals resample the data, not the seeds.",
        marks(results),
        unequal_among(entrants(results)),
    )
    return Table("Seed spread", header, rows, caption)


def split_table(results: Results) -> Table:
    """Every dense metric's mean over horizons, on every scored split and both timelines."""
    rows = []
    for split in results.splits:
        scored = results if split == results.split else Results(results.run, split, results.mode)
        for name in results.run.conditions:
            notes = ", ".join(sorted(scored.notes(name))).replace("_", " ")
            for timeline in ("causal_valid", "full"):
                cells = [number(scored.mean(name, m, timeline=timeline)) for m in METRIC_NAMES]
                rows.append([name, split, timeline.replace("_", "-"), notes, *cells])
    header = ["Condition", "Split", "Timeline", "Note", *map(capital, METRIC_NAMES.values())]
    caption = sentences(
        "In percent, as means over horizons and seeds.", unequal_among(entrants(results))
    )
    return Table("Every split and timeline", header, rows, caption, 4, folded=True)


def side_by_side(shown: Sequence[Entrant], caption: str) -> Table:
    """The conditions of several runs, each against the first."""
    rows = []
    for entrant in shown:
        name, results, _ = entrant
        paired = _paired_difference(entrant, shown[0])
        cells = map(number, figures(entrant, BaseStudy.columns))
        rows.append([name, results.split, *cells, MISSING if entrant is shown[0] else paired])
    header = ["Condition", "Split", *(column.heading for column in BaseStudy.columns)]
    caption = sentences(
        UNITS,
        "Differences are of each condition's mean over its own seeds.",
        "Full: the causal-valid rows differ, so that difference is on the full timeline."
        * any(row[-1].endswith(", full") for row in rows),
        "Not paired: scored on other rows, so the figures do not compare directly."
        * any(row[-1] == "not paired" for row in rows),
        unequal_among(shown),
        caption,
    )
    return Table("Side by side", [*header, "Mean mAP minus the first's"], rows, caption, 2)


def _paired_difference(entrant: Entrant, first: Entrant) -> str:
    """The same rows are resampled alike in every run, whatever its seeds."""
    for timeline, mark in (("causal_valid", ""), ("full", ", full")):
        pair = [
            results.scores.estimate(results.label(condition), "map", "mean", timeline)
            for _, results, condition in (entrant, first)
        ]
        if len({(estimate.pairing, estimate.units) for estimate in pair}) == 1:
            draws = min(estimate.draws.shape[1] for estimate in pair)
            own, other = (replace(e, draws=e.draws[:, :draws].mean(0, keepdims=True)) for e in pair)
            return with_interval(own - other, sign="+") + mark
    return "not paired"
