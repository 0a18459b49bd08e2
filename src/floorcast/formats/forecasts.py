"""The forecast table: one line a row, as CSV or as JSON."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from floorcast.errors import FloorcastError
from floorcast.formats.files import atomic
from floorcast.formats.tables import Table, read_json_table, read_table
from floorcast.limits import check_duration
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import CLASSES, HORIZONS, HORIZONS_S, ROW_S

NOW_COLUMNS = ("wearer_now", "others_now")
EVENT_COLUMNS = ("enter", "yield")
CLASS_COLUMNS = tuple(f"{name}_{horizon}" for horizon in HORIZONS_S for name in CLASSES)
COLUMNS = ("time_s", *NOW_COLUMNS, *EVENT_COLUMNS, *CLASS_COLUMNS)
BLOCK_ROWS = 4096
CUTOFF_TOLERANCE_S = 0.005
ROUNDING = 1e-4  # by which another system's probabilities may pass 0 or 1


def write_forecast(path: Path, forecast: Forecast) -> None:
    """JSON is a list with one object a row. What the model does not give is empty, or null."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".json"):
        raise FloorcastError(f"{path}: a forecast table is written as .csv or .json")
    formats = ["%.1f"] + ["%.6g"] * (len(COLUMNS) - 1)
    with atomic(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        if suffix == ".csv":
            file.write(",".join(COLUMNS) + "\n")
            file.writelines(_blocks(forecast, ",".join(formats) + "\n", "", missing=""))
        else:
            pairs = (f"{json.dumps(c)}:{f}" for c, f in zip(COLUMNS, formats, strict=True))
            file.write("[")
            file.writelines(_blocks(forecast, "\n{" + ",".join(pairs) + "}", ",", missing="null"))
            file.write("\n]\n")


def _blocks(forecast: Forecast, template: str, between: str, missing: str) -> Iterator[str]:
    for start in range(0, len(forecast), BLOCK_ROWS):
        part = forecast[start : start + BLOCK_ROWS]
        absent = np.full(len(part), np.nan)
        events = [absent if scores is None else scores for scores in (part.enter, part.yield_)]
        cells = np.column_stack([part.time_s, part.now, *events, part.probs.reshape(len(part), -1)])
        text = between.join([template] * len(part)) % tuple(cells.ravel().tolist())
        yield (between if start else "") + text.replace("nan", missing)


def read_forecast(path: Path) -> Forecast:
    """Any system's table, in time order. It may start late and leave rows out.

    Only `time_s` and the thirty class columns are required.
    """
    read = read_json_table if path.suffix.lower() == ".json" else read_table
    table = read(path, ["time_s", *CLASS_COLUMNS])
    if not len(table):
        raise FloorcastError(f"{path} has no rows")
    rows = _row_numbers(table)
    order = np.argsort(rows, kind="stable")
    for at in np.flatnonzero(np.diff(rows[order]) == 0)[:1]:
        raise table.error(
            order[at + 1], f"its time_s is on {table.unit} {table.lines[order[at]]} too"
        )
    probs = np.column_stack([_probabilities(table, name) for name in CLASS_COLUMNS])
    given = {
        name: _probabilities(table, name)
        for name in (*NOW_COLUMNS, *EVENT_COLUMNS)
        if any(cell.lower() not in ("", "nan", "na") for cell in table.columns.get(name, []))
    }
    now = np.column_stack([given.get(name, np.full(len(table), np.nan)) for name in NOW_COLUMNS])
    time_s = np.round((rows + 1) * ROW_S, 1)
    probs = probs.reshape(-1, HORIZONS, len(CLASSES))
    return Forecast(time_s, now, probs, given.get("enter"), given.get("yield"))[order]


def _row_numbers(table: Table) -> np.ndarray:
    time_s = table.numbers("time_s")
    check_duration(time_s.max(), table.path)
    steps = np.rint(np.maximum(time_s, 0) / ROW_S)
    for row in np.flatnonzero((steps < 1) | (abs(time_s - steps * ROW_S) > CUTOFF_TOLERANCE_S))[:1]:
        raise table.error(row, f"time_s {time_s[row]:g} is not a cutoff: 0.2, 0.4, 0.6 and so on")
    return steps.astype(np.int64) - 1


def _probabilities(table: Table, column: str) -> np.ndarray:
    values = table.numbers(column)
    for row in np.flatnonzero((values < -ROUNDING) | (values > 1 + ROUNDING))[:1]:
        raise table.error(row, f"{column} is {values[row]:g}, not a probability from 0 to 1")
    return values
