"""A live row as text: a panel for a terminal, a plain line, or a line of JSON."""

import collections
import json
import math
import shutil

import numpy as np

from floorcast.formats.forecasts import COLUMNS
from floorcast.runtime.policy import Decision
from floorcast.runtime.summary import SHADES
from floorcast.timeline.forecast import Forecast

PAST_ROWS = 50
MARKS = {"enter": "E", "yield": "Y", "hold": " "}


def _now(row: Forecast) -> list[float]:
    """The wearer's and others' activity, `enter` and `yield`. NaN where the model has none."""
    events = [math.nan if scores is None else scores[0] for scores in (row.enter, row.yield_)]
    return [float(value) for value in (*row.now[0], *events)]


def _verdict(decision: Decision | None) -> str:
    return f"{decision.action} ({decision.reason})" if decision else ""


def as_json(row: Forecast, decision: Decision | None) -> str:
    """A forecast table's columns, and the decision."""
    values = [*row.time_s.tolist(), *_now(row), *row.probs.ravel().tolist()]
    cells = [None if math.isnan(value) else round(value, 6) for value in values]
    decided = decision._asdict() if decision else {}
    return json.dumps(decided | dict(zip(COLUMNS, cells, strict=True)))


def as_line(row: Forecast, decision: Decision | None) -> str:
    shares = zip(("wearer", "others", "enter", "yield"), _now(row), strict=True)
    cells = [f"{name} {share:4.0%}" for name, share in shares if not math.isnan(share)]
    return "  ".join([f"{row.time_s[0]:7.1f} s", *cells, _verdict(decision)])


class Panel:
    """The last ten seconds and the next two, redrawn in place."""

    def __init__(self) -> None:
        self._past: collections.deque[str] = collections.deque(maxlen=PAST_ROWS)

    def __call__(self, row: Forecast, decision: Decision | None) -> str:
        first = not self._past
        now = np.nan_to_num(_now(row))
        self._past.append(_shaded(now) + MARKS[decision.action if decision else "hold"])
        width = shutil.get_terminal_size().columns - 1
        shown = min(PAST_ROWS, max(1, width - 26))
        lanes = ["".join(lane).rjust(shown)[-shown:] for lane in zip(*self._past, strict=True)]
        ahead = [_shaded(row.probs[0, :, 1]), _shaded(row.probs[0, :, 2]), "", ""]
        lines = [f"{row.time_s[0]:.1f} s".ljust(shown + 4) + "now|next 2 s"]
        for index, name in enumerate(("wearer", "others", "enter", "yield")):
            lines.append(f"{name:6} {lanes[index]}|{ahead[index]:10}| {now[index]:4.0%}")
        lines.append(f"policy {lanes[-1]}|{_verdict(decision)}")
        back_to_top = "" if first else f"\x1b[{len(lines)}F"
        return back_to_top + "\n".join(f"{line[:width]}\x1b[K" for line in lines)


def _shaded(values: np.ndarray) -> str:
    return "".join(SHADES[round(value * (len(SHADES) - 1))] for value in values.tolist())
