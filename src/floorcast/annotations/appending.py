"""Add rows to a table that a person keeps, and leave the rest of it as they saved it."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from floorcast.formats.files import read_text
from floorcast.formats.tables import FORMULA, _find_header


def with_rows(
    path: Path, required: Sequence[str], rows: Sequence[Mapping[str, object]], decimal: str
) -> bytes:
    """The file, then these rows in its own separator and order of columns.

    Its header gains the columns that it lacks.
    """
    text = read_text(path)
    lines = io.StringIO(text, newline="").readlines()
    at, separator, names = _find_header(path, lines, required)
    header = lines[at].rstrip("\r\n")
    newline = lines[at].removeprefix(header) or "\r\n"
    lacking = [name for name in rows[0] if name not in names]

    def cell(value: object) -> object:
        if isinstance(value, float):
            return str(value).replace(".", decimal)
        return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value

    longer = io.StringIO()
    for line in lines:
        if line.rstrip("\r\n") == header:  # joined tables repeat it
            line = separator.join([header, *lacking]) + newline
        longer.write(line if line.endswith(("\r", "\n")) else line + newline)
    csv.writer(longer, delimiter=separator, lineterminator=newline).writerows(
        [cell(row.get(name, "")) for name in [*names, *lacking]] for row in rows
    )
    # A spreadsheet that saved another encoding takes UTF-8 for what it is only by this mark.
    return longer.getvalue().encode("utf-8" if text.encode() == path.read_bytes() else "utf-8-sig")
