"""Find the calls among a builder's files, and read each as the caller's and the agent's sound."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from floorcast.corpora.readers.folder import MEDIA_ENDINGS
from floorcast.errors import FloorcastError
from floorcast.formats.files import visible_files
from floorcast.formats.media import probe, read_sound, same_on_every_channel
from floorcast.frontend.activity import choose_wearer
from floorcast.frontend.resample import RATE, ROW_SAMPLES, RowResampler

BLOCK = 50 * ROW_SAMPLES
SIDE = re.compile(r"(?:(.*)[-_ .])?([^\W_]+)")
AGENT_NAMES = {"agent", "bot", "assistant", "ai", "right", "out", "outbound"}
Passage = tuple[float, float]  # start and end in seconds


@dataclass(frozen=True)
class RecordedCall:
    name: str
    files: tuple[Path, ...]  # one with every channel, or the caller's and then the agent's
    wearer: str | None
    rttm: Path | None = None

    def blocks(self) -> Iterator[np.ndarray]:
        """[2, samples] in whole rows at 16 kHz: the caller, and then the agent."""
        if len(self.files) == 1:
            own = self._agents_channels()
            for block in in_blocks(self.files[0]):
                yield np.stack([block[~own].mean(axis=0), block[own].mean(axis=0)])
            return
        for sides in itertools.zip_longest(*map(in_blocks, self.files), fillvalue=np.zeros((1, 0))):
            size = max(side.shape[1] for side in sides)
            yield np.array([np.pad(s.mean(axis=0), (0, size - s.shape[1])) for s in sides], "f4")

    def _agents_channels(self) -> np.ndarray:
        (path,) = self.files
        names = [f"ch{channel}" for channel in range(probe(path).channels)]
        if len(names) < 2 or same_on_every_channel(path):
            raise FloorcastError(
                f"{path} is mono, so its sides cannot be told apart; give two channels, or a file "
                "for each side such as call-caller.wav and call-agent.wav"
            )
        own = np.isin(names, list(choose_wearer(self.wearer, names, path)))
        if own.all() or not own.any():
            raise FloorcastError(f"{path}: --wearer must name the agent's channel, and only that")
        return own

    def excerpts(self, passages: Sequence[Passage]) -> Iterator[np.ndarray]:
        """Both sides of each passage, in one pass. The passages must be in order."""
        blocks, held, first = self.blocks(), np.zeros((2, 0), np.float32), 0
        for start, end in (np.rint(np.maximum(p, 0) * RATE).astype(int) for p in passages):
            while first + held.shape[1] < end and (block := next(blocks, None)) is not None:
                dropped = int(np.clip(end - 30 * RATE - first, 0, held.shape[1]))
                held, first = np.concatenate([held[:, dropped:], block], axis=1), first + dropped
            yield held[:, max(0, start - first) : max(0, end - first)]


def in_blocks(path: Path) -> Iterator[np.ndarray]:
    resampler, held = RowResampler(probe(path).rate or RATE), []
    for block in read_sound(path):
        held.append(resampler.push(block))
        while sum(part.shape[1] for part in held) >= BLOCK:
            whole, *held = np.split(np.concatenate(held, axis=1), [BLOCK], axis=1)
            yield whole
    if held:
        yield np.concatenate(held, axis=1)


def find_calls(sources: Sequence[Path], wearer: str | None) -> list[RecordedCall]:
    """Two mono files whose names differ only in their last word are the sides of one call."""
    files: dict[Path, str] = {}
    for source in sources:
        if not source.exists():
            raise FloorcastError(f"{source}: no such file or folder")
        for path in visible_files(source) if source.is_dir() else [source]:
            if path == source or path.suffix.lower() in MEDIA_ENDINGS:
                within = path.relative_to(source if source.is_dir() else source.parent)
                files.setdefault(path.resolve(), str(within))
    alike: dict[tuple[Path, str | None], list[Path]] = {}
    for path in filter(_is_mono, files):
        if side := SIDE.fullmatch(path.stem):
            alike.setdefault((path.parent, side[1] and side[1].casefold()), []).append(path)
    calls = []
    for pair in (pair for pair in alike.values() if len(pair) == 2):
        stem = SIDE.fullmatch(pair[0].stem)[1] or pair[0].parent.name  # type: ignore[index]
        name = str(Path(files[pair[0]]).with_name(stem))
        rttm = _rttm(pair[0].with_name(f"{stem}.wav"))
        calls.append(RecordedCall(name, _caller_first(pair, wearer), wearer, rttm))
        del files[pair[0]], files[pair[1]]
    return calls + [RecordedCall(name, (p,), wearer, _rttm(p)) for p, name in files.items()]


def _is_mono(path: Path) -> bool:
    try:
        return probe(path).channels == 1
    except FloorcastError:  # it is named when it is read
        return False


def _caller_first(pair: list[Path], wearer: str | None) -> tuple[Path, ...]:
    sides = [SIDE.fullmatch(path.stem)[2].casefold() for path in pair]  # type: ignore[index]
    asked = (wearer or "").casefold().removeprefix("ch")
    named = [side.removeprefix("ch") == asked for side in sides]
    if sum(named) != 1 and (asked.isdigit() or not asked):
        named = [side in AGENT_NAMES for side in sides]
    if sum(named) != 1:
        raise FloorcastError(
            f"{pair[0]} and {pair[1].name} are mono, and seem to be the sides of one call; "
            f"name the agent's with --wearer {sides[0]} or --wearer {sides[1]}"
        )
    return tuple(pair[::-1] if named[0] else pair)


def _rttm(sound: Path) -> Path | None:
    beside = (sound.with_suffix(ending) for ending in (".rttm", ".RTTM"))
    return next((path for path in beside if path.is_file()), None)
