"""An evaluation as a table, and as a page with its curve and its worst moments."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from floorcast.agents.evaluation.evaluate import MARKED_PRESETS, OURS, PIPECAT, Evaluation
from floorcast.frontend.resample import RATE
from floorcast.report.charts import Chart, Figure, Series, Style, reference_style, style
from floorcast.report.excerpts import sound_address
from floorcast.report.shell import write_page
from floorcast.report.tables import Table
from floorcast.report.wording import MISSING, counted

COLUMNS = {
    "cut_off_percent": ("Pauses cut off, %", 1),
    "mean_delay_s": ("Mean delay, s", 2),
    "backchannel_stop_percent": ("Stops for backchannels, %", 0),
    "takeover_stop_percent": ("Stops for takeovers, %", 0),
    "mean_stop_delay_s": ("Their mean delay, s", 2),
}
WORST, BEFORE_S, AFTER_S, SHOWN_DELAY_S = 5, 4, 2, 2.5


class Moment(NamedTuple):
    call: str
    time_s: float
    text: str
    sound: str


def figures_table(systems: dict[str, dict[str, Any]], title: str, caption: str) -> Table:
    def cell(figures: dict[str, Any], key: str, decimals: int) -> str:
        value, bounds = figures[key], figures[f"{key}_interval"]
        interval = f" [{bounds[0]:.{decimals}f}, {bounds[1]:.{decimals}f}]" if bounds else ""
        return MISSING if value is None else f"{value:.{decimals}f}{interval}"

    rows = [
        [name, *(cell(figures, key, decimals) for key, (_, decimals) in COLUMNS.items())]
        for name, figures in systems.items()
    ]
    return Table(title, ["", *(name for name, _ in COLUMNS.values())], rows, caption)


def summary_table(summary: dict[str, Any]) -> Table:
    nouns = {"turn_ends": "turn end", "pauses": "pause", "backchannels": "backchannel"}
    counts = [
        counted(summary[key], noun) for key, noun in (nouns | {"takeovers": "takeover"}).items()
    ]
    caption = (
        f"{', '.join(counts)}. {counted(summary['censored'], 'more pause')} did not count, as the "
        "recorded agent cut the caller off. Brackets hold 95% intervals. The timer waits "
        "floorcast's mean delay, and stops for any speech. Delays leave out the recogniser's."
    )
    title = f"{counted(summary['calls'], 'call')}, {counted(summary['hours'] * 60, 'minute')}"
    return figures_table({OURS: summary} | summary["compared"], title, caption)


def spreadsheet(
    systems: dict[str, dict[str, Any]], summary: dict[str, Any]
) -> tuple[list[str], list[list[Any]]]:
    """A header, and a line for each system."""
    counts = ["calls", "turn_ends", "pauses", "censored", "backchannels", "takeovers"]
    header = ["system", *counts, "skipped", "cut_offs"]
    header += [key + end for key in COLUMNS for end in ("", "_low", "_high")]
    lines = []
    for name, own in systems.items():
        line = [name, *(summary[key] for key in counts), len(summary["skipped"]), own["cut_offs"]]
        for key in COLUMNS:
            line += [own[key], *(own[f"{key}_interval"] or [None, None])]
        lines.append(line)
    return header, lines


def write_evaluation_page(path: Path, evaluation: Evaluation) -> None:
    summary = evaluation.summary()
    write_page(
        path,
        "evaluation.html",
        title="Turn-taking on your calls",
        summary=summary,
        table=summary_table(summary),
        figure=_curve(evaluation, summary),
        worst=_worst(evaluation),
    )


def _curve(evaluation: Evaluation, summary: dict[str, Any]) -> Figure:
    curves, series = evaluation.curves(), []
    for at, (name, curve) in enumerate(curves.items()):
        shown = curve.delay_s <= SHOWN_DELAY_S
        own = reference_style(1) if at == len(curves) - 1 else style(at)
        series.append(Series(name, curve.delay_s[shown], curve.cut_off_percent[shown], own))
    marked = summary["compared"]
    for name in (name for name in (*MARKED_PRESETS, PIPECAT) if curves and name in marked):
        x, y = marked[name]["mean_delay_s"], marked[name]["cut_off_percent"]
        dot = Style(style(name == PIPECAT).colour, "", 0)
        series.append(Series(name, [x], [y], dot, dots=[(x, y, name)], labelled=True))
    chart = Chart("Lower left is better", "Mean delay, s", "Pauses cut off, %", series)
    caption = (
        "Each line is the best that any threshold and waits give on these very calls, so few calls "
        "flatter it. The dots were not fitted to them."
    )
    return Figure("Cut-offs against delay", [chart] * bool(curves), caption)


def _worst(evaluation: Evaluation) -> dict[str, list[Moment]]:
    moments, (entries_s, yields_s) = evaluation.moments, evaluation.outcomes[OURS]

    def ranked(chosen: np.ndarray, badness: np.ndarray) -> np.ndarray:
        return np.flatnonzero(chosen)[np.argsort(-badness[chosen], kind="stable")][:WORST]

    def moment(call: int, time_s: float, text: str) -> Moment:
        recorded = evaluation.calls[call].call
        (sound,) = recorded.excerpts([(time_s - BEFORE_S, time_s + AFTER_S)])
        return Moment(recorded.name, time_s, text, sound_address([sound], RATE))

    def pause(at: int, text: str) -> Moment:
        return moment(moments.pause_calls[at], moments.pauses[at].start_s, text)

    def overlap(at: int, text: str) -> Moment:
        return moment(moments.overlap_calls[at], moments.overlaps[at].start_s, text)

    def after(seconds: float) -> str:
        return f"after {seconds:.2f} s" if np.isfinite(seconds) else "not at all"

    cut, lengths_s = moments.holds.copy(), moments.lengths_s
    cut[cut] = moments.cut_offs(evaluation.outcomes[OURS])
    return {
        "Cut-offs": [
            pause(at, f"It answers {after(entries_s[at])}, in a pause of {lengths_s[at]:.2f} s.")
            for at in ranked(cut, -entries_s)
        ],
        "Slowest answers": [
            pause(at, f"It answers {after(entries_s[at])}.")
            for at in ranked(moments.ends, entries_s)
        ],
        "Stops for a backchannel": [
            overlap(at, f"It stops {after(yields_s[at])}.")
            for at in ranked(moments.of_kind("backchannel") & np.isfinite(yields_s), -yields_s)
        ],
        "Slowest stops for a takeover": [
            overlap(at, f"It stops {after(yields_s[at])}.")
            for at in ranked(moments.of_kind("takeover"), yields_s)
        ],
    }
