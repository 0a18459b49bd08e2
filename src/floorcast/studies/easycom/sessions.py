"""What is published about the twelve sessions, and where a download keeps them."""

from pathlib import Path
from typing import NamedTuple

from floorcast.corpora.recording import Split, View
from floorcast.errors import FloorcastError

WEARER_ID = 2
VIEW = View("wearer", "group", (str(WEARER_ID),))
FRAMES_PER_S, FRAMES_PER_ROW, FRAME_MS = 20, 4, 50
FULL_CLIP_FRAMES = 60 * FRAMES_PER_S
SYNTHETIC = "synthetic.json"  # left by `floorcast render`


class Session(NamedTuple):
    number: int
    frames: int  # inferred from the sizes of the published WAV files
    last_minute: int
    redacted_minutes: tuple[int, ...] = ()

    @property
    def name(self) -> str:
        return f"Session_{self.number}"

    @property
    def split(self) -> Split:
        return "test" if self.number <= 3 else "select" if self.number == 12 else "train"

    @property
    def calibration(self) -> bool:
        return self.number == 4

    @property
    def minutes(self) -> set[int]:
        return set(range(self.last_minute + 1)) - set(self.redacted_minutes)


SESSIONS = (
    Session(1, 27_768, 29, (13, 14, 15, 16, 17, 18)),
    Session(2, 30_827, 29, (7, 8, 9, 10)),
    Session(3, 33_600, 27),
    Session(4, 34_632, 31, (12, 13, 14)),
    Session(5, 34_234, 29, (3,)),
    Session(6, 35_277, 29),
    Session(7, 29_082, 27, (6, 7, 8)),
    Session(8, 30_571, 27, (1, 2)),
    Session(9, 34_112, 29, (4,)),
    Session(10, 28_799, 29, (2, 14, 15, 16, 17, 18)),
    Session(11, 27_349, 30, (1, 12, 13, 14, 15, 17, 18, 19)),
    Session(12, 35_577, 29),
)


def find_root(source: Path, inner: str, holds: str) -> Path:
    """`source` or its folder `inner`, whichever has the folder `holds`."""
    if not source.is_dir():
        advice = "; unpack it first" if source.exists() else ""
        raise FloorcastError(f"{source} is not a folder{advice}")
    for root in (source, source / inner):
        if (root / holds).is_dir():
            return root.resolve()
    raise FloorcastError(f"{source} has neither {holds} nor {inner}/{holds}")
