"""What a path that a user gives as an output must not replace."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from floorcast.errors import FloorcastError
from floorcast.formats.files import read_json

# Each folder that floorcast keeps: the file that marks it, and a key that the file has.
MARKERS = {
    "store": ("store.json", "format_version"),
    "run": ("run.json", "format_version"),
    "model": ("model.json", "format_version"),
    "audit": ("plan.json", "bar"),
}
REPORT = "report.html"
# Users may keep tables and pages in such a folder, under other names than these.
USERS_ENDINGS = (".csv", ".html", ".md", ".tex")
OWN_NAMES = ("metrics.csv", "differences.csv", REPORT, "review.html")


def check_output(path: Path, reporting: bool) -> None:
    """Refuse a device, and a file of a store, run, model or audit. A report may be made again."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise FloorcastError(f"{path} is not an ordinary file or folder; write to one")
    for place in (Path(os.path.realpath(path.parent), path.name), Path(os.path.realpath(path))):
        if reporting and place.name == REPORT:
            continue
        ending = place.suffix.lower()
        internal = ending == ".json" or (place.is_file() and ending not in USERS_ENDINGS)
        for folder, kind in _kept_folders(place):
            if internal or (folder == place.parent and place.name.lower() in OWN_NAMES):
                raise FloorcastError(
                    f"{path} belongs to the {kind} {folder}; write outside that folder"
                )


def _kept_folders(path: Path) -> Iterator[tuple[Path, str]]:
    for folder in path.parents:
        for kind, (marker, key) in MARKERS.items():
            with contextlib.suppress(FloorcastError):
                content = read_json(folder / marker)
                if isinstance(content, dict) and key in content:
                    yield folder, kind
