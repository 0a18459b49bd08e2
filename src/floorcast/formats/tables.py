"""CSV tables as people and spreadsheets save them."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from floorcast.errors import FloorcastError
from floorcast.formats.files import atomic, read_json, read_text

SEPARATORS = ",;\t|"
HEADER_SEARCH_LINES = 50
FORMULA = re.compile(r"'*[=+\-@\t\r]")
GROUPED_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
GROUPED = re.compile(r"[+-]?\d{1,3}(?P<group>[,. '\xa0\u202f])\d{3}(?:(?P=group)\d{3})*[.,]\d+")


def parse_number(text: str) -> float:
    """A number with a decimal point or comma. NaN if it is none."""
    if grouped := GROUPED.fullmatch(text):
        text = text.replace(grouped["group"], "", text.count(grouped["group"]))
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return np.nan


@dataclass(frozen=True)
class Table:
    path: Path
    columns: dict[str, list[str]]  # by lower-case name; cells are stripped
    lines: list[int]  # where each row is in the file
    unit: str = "line"  # what `lines` counts

    def __len__(self) -> int:
        return len(self.lines)

    def error(self, row: int, cause: str) -> FloorcastError:
        return FloorcastError(f"{self.path}, {self.unit} {self.lines[row]}: {cause}")

    def text(self, column: str) -> list[str]:
        """A column's cells without the guard that `write_table` adds; empty if it is absent."""
        cells = self.columns.get(column, [""] * len(self))
        return [cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell for cell in cells]

    def numbers(self, column: str) -> np.ndarray:
        """A column of finite numbers."""
        cells = self.columns[column]
        try:
            values = np.array(list(map(float, cells)))
        except ValueError:
            commas = [row for row, cell in enumerate(cells) if "," in cell]
            if commas and all(GROUPED_OR_DECIMAL.fullmatch(cells[row]) for row in commas):
                cause = "may have a decimal or a thousands comma; write it with a decimal point"
                raise self.error(commas[0], f"{column} {cells[commas[0]]} {cause}") from None
            values = np.array(list(map(parse_number, cells)))
        for row in np.flatnonzero(~np.isfinite(values))[:1]:
            raise self.error(row, f"{column} is {cells[row]!r}, not a number")
        return values


def read_table(path: Path, required: Sequence[str]) -> Table:
    """The table under the first line that names every required column."""
    lines = io.StringIO(read_text(path), newline=None).readlines()
    header_line, separator, names = _find_header(path, lines, required)
    reader = csv.reader(lines[header_line + 1 :], delimiter=separator, skipinitialspace=True)
    rows, numbers = [], []
    try:
        for cells in reader:
            row, number = list(map(str.strip, cells)), header_line + 1 + reader.line_num
            if any(row[len(names) :]):
                raise FloorcastError(f"{path}, line {number}: more cells than the header names")
            if any(row) and (row[0].lower() != names[0] or list(map(_name, row)) != names):
                rows.append(row + [""] * (len(names) - len(row)))
                numbers.append(number)
    except csv.Error as error:
        raise FloorcastError(f"{path}, line {header_line + 1 + reader.line_num}: {error}") from None
    columns = {name: [row[index] for row in rows] for index, name in enumerate(names) if name}
    return Table(path, columns, numbers)


def read_json_table(path: Path, required: Sequence[str]) -> Table:
    """A list with one object a row. A null is an empty cell."""
    rows = read_json(path)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise FloorcastError(f"{path}: expected a JSON list with one object a row")
    columns = {
        _name(key): ["" if (cell := row.get(key)) is None else str(cell).strip() for row in rows]
        for key in dict.fromkeys(itertools.chain.from_iterable(rows))
    }
    for name in [name for name in required if rows and name not in columns][:1]:
        raise FloorcastError(f"{path}: no row has {name}")
    return Table(path, columns, list(range(1, len(rows) + 1)), "row")


def _name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def _find_header(
    path: Path, lines: list[str], required: Sequence[str]
) -> tuple[int, str, list[str]]:
    missing = list(required)
    for number, separator in itertools.product(range(len(lines[:HEADER_SEARCH_LINES])), SEPARATORS):
        cells = csv.reader([lines[number][:10_000]], delimiter=separator, skipinitialspace=True)
        names = list(map(_name, next(cells, [])))
        missing = min(missing, [name for name in required if name not in names], key=len)
        if not missing:
            for name in {name for name in names if name and names.count(name) > 1}:
                raise FloorcastError(f"{path}, line {number + 1}: two columns are named {name}")
            return number, separator, names
    more = f" and {len(missing) - 4} more" if len(missing) > 4 else ""
    raise FloorcastError(f"{path}: no header line has the columns {', '.join(missing[:4])}{more}")


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with atomic(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(
            [f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell for cell in row]
            for row in rows
        )
