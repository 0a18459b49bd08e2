"""Find another system's forecast files: for each seed, one for each view of each recording."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import unquote

from floorcast.corpora.recording import Recording, View
from floorcast.errors import FloorcastError
from floorcast.formats.files import visible_files
from floorcast.formats.forecast_arrays import SUFFIXES

# Where a run of ours keeps them, and where EgoSpeak's evaluation and training do.
INNER_FOLDERS = ("", "forecasts/", "eval/", "pred/", "ckpts/pred/")
LISTED = 5


class ForecastFolder:
    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise FloorcastError(f"{path} is not a folder of forecasts")
        self.path = path
        self._files: dict[str, list[Path]] = {}
        for file in visible_files(path):
            if file.suffix.lower() in SUFFIXES:
                name = unquote(file.relative_to(path).with_suffix("").as_posix())
                self._files.setdefault(name.casefold(), []).append(file)

    def find(self, recording: Recording, view: View) -> Path | None:
        names = [f"{recording.name},{view.name}", *[recording.name] * (len(recording.views) == 1)]
        keys = [(inner + name).casefold() for inner in INNER_FOLDERS for name in names]
        found = [file for key in keys for file in self._files.get(key, ())]
        if len(found) > 1:  # names may differ in case alone
            found = [file for file in found if unquote(file.stem) in names] or found
        if len(found) > 1:
            raise FloorcastError(
                f"{found[0]} and {found[1]} are both for {recording.name}; give a folder with one"
            )
        return found[0] if found else None

    def require(self, views: Iterable[tuple[Recording, View]], split: str) -> None:
        missing = [file_name(*view) for view in views if not self.find(*view)]
        if missing:
            more = f" and {len(missing) - LISTED} more" * (len(missing) > LISTED)
            raise FloorcastError(
                f"{self.path} is missing {split} recordings: {', '.join(missing[:LISTED])}{more}; "
                "add them, or choose other splits with --split"
            )


def file_name(recording: Recording, view: View) -> str:
    return recording.name + f",{view.name}" * (len(recording.views) > 1) + SUFFIXES[0]


def folders_by_seed(given: str | Path | Sequence[str | Path]) -> dict[int, ForecastFolder]:
    """Several folders are seeds 0, 1 and so on. One may hold `seed-N` folders, as a run's do."""
    paths = [Path(given)] if isinstance(given, str | Path) else list(map(Path, given))
    seeds = dict(enumerate(paths))
    if len(paths) == 1:
        inner = (re.fullmatch(r"seed[-_]?(\d+)", path.name) for path in paths[0].glob("seed*/"))
        seeds = {int(found[1]): paths[0] / found[0] for found in inner if found} or seeds
    return {seed: ForecastFolder(seeds[seed]) for seed in sorted(seeds)}
