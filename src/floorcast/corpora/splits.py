"""The table that says which split each recording is in."""

from pathlib import Path

from floorcast.corpora.recording import SPLITS, Split
from floorcast.errors import FloorcastError
from floorcast.formats.tables import read_table


def read_splits(path: Path) -> dict[str, Split]:
    """Columns: `recording` or `meeting`, and `split`."""
    table = read_table(path, ["split"])
    column = "meeting" if "meeting" in table.columns else "recording"
    if not len(table):
        raise FloorcastError(f"{path}: the table has no rows")
    splits: dict[str, Split] = {}
    for row, (name, text) in enumerate(zip(table.text(column), table.text("split"), strict=True)):
        split = next((split for split in SPLITS if split == text.lower()), None)
        if not name:
            raise table.error(row, "no name in a `recording` or `meeting` column")
        if split is None:
            raise table.error(row, f"the split is {text!r}, not one of {', '.join(SPLITS)}")
        if splits.setdefault(name, split) != split:
            raise table.error(row, f"{name} is in both {splits[name]} and {split}")
    return splits
