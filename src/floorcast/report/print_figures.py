"""Figures for print, one column wide. Dashes and markers tell the lines apart in grey."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from floorcast.formats.files import atomic
from floorcast.report.dense import HORIZON_AXIS, HORIZONS
from floorcast.report.event_plots import plot_data
from floorcast.report.results import Entrant
from floorcast.report.wording import METRIC_NAMES, capital
from floorcast.timeline.rows import HORIZONS_S
from floorcast.timeline.windows import KINDS

COLUMN_INCHES, PANEL_INCHES, LEGEND_INCHES = 3.3, 1.3, 0.16
COLOURS = ("#000000", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#8a6d00")
DASHES = ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)))
MARKERS = "os^vDxP"
# Labels are users' text, not mathematics. Publishers refuse Type 3 fonts.
STYLE: Any = {"font.size": 7.5, "text.parse_math": False, "pdf.fonttype": 42, "svg.hashsalt": "0"}
Line = tuple[Sequence[float], Sequence[float]]


def write_horizons(stem: Path, shown: Sequence[Entrant]) -> None:
    panels: dict[str, list[Line]] = {
        f"{capital(METRIC_NAMES[metric])} (%)": [
            (list(HORIZONS_S), [results.mean(condition, metric, at) for at in HORIZONS])
            for _, results, condition in shown
        ]
        for metric in ("map", "onset_ap", "offset_ap")
    }
    _write(stem, shown, panels, HORIZON_AXIS)


def write_events(stem: Path, shown: Sequence[Entrant]) -> bool:
    """False if there are no events to draw."""
    panels: dict[str, list[Line]] = {}
    for kind in KINDS:
        found = [plot_data(results, kind).get(condition) for _, results, condition in shown]
        if all(data and data["curve"]["recall"] for data in found):
            curves = [data["curve"] for data in found if data]
            panels[f"False {kind} (%)"] = [(own["recall"], own["false_rate"]) for own in curves]
    if panels:
        _write(stem, shown, panels, "Recall (%)")
    return bool(panels)


def _write(
    stem: Path, shown: Sequence[Entrant], panels: dict[str, list[Line]], across: str
) -> None:
    columns = 2 if max(len(entrant.name) for entrant in shown) <= 20 else 1
    height = PANEL_INCHES * len(panels) + LEGEND_INCHES * -(-len(shown) // columns) + 0.4
    with matplotlib.rc_context(STYLE):
        figure = Figure((COLUMN_INCHES, height), layout="constrained")
        every = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
        for axes, (title, lines) in zip(every, panels.items(), strict=True):
            drawn = [
                axes.plot(*line, **_style(at, len(line[0])))[0] for at, line in enumerate(lines)
            ]
            axes.set_ylabel(title)
            axes.grid(color="0.9", linewidth=0.5)
            axes.spines[["top", "right"]].set_visible(False)
        every[-1].set_xlabel(across)
        names = [entrant.name for entrant in shown]
        figure.legend(
            drawn, names, loc="outside upper center", ncols=columns, frameon=False, handlelength=3.5
        )
        for ending, undated in {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}.items():
            with atomic(stem.with_suffix(ending)) as draft:
                figure.savefig(draft, metadata=undated)


def _style(at: int, points: int) -> dict[str, Any]:
    every = max(1, points // 8)
    return {
        "color": COLOURS[at % len(COLOURS)],
        "linestyle": DASHES[at % len(DASHES)],
        "marker": MARKERS[at % len(MARKERS)],
        "markevery": (3 * at % every, every),
        "markersize": 3,
        "markerfacecolor": "white",
        "linewidth": 1,
    }
