"""Who is the wearer, and who speaks when, as a forecaster reads it."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from floorcast.errors import FloorcastError
from floorcast.formats.transcripts import listing
from floorcast.timeline.rows import TICK_MS, TICKS, Span, Word, covered

MODES = ("pair", "group")
Wearer = int | str | Sequence[int | str] | None


def check_mode(mode: str) -> str:
    if mode not in MODES:
        raise FloorcastError(f"the mode is pair or group, not {mode}")
    return mode


def default_mode(parties: int) -> str:
    return "group" if parties > 2 else "pair"


def match_speaker(name: object, speakers: Collection[str]) -> str | None:
    """The speaker meant by `name`, in any letter case. A channel is `1` or `ch1`."""
    text = str(name).strip()
    if text in speakers:
        return text
    forms = {text.casefold(), f"ch{text}", text.casefold().removeprefix("ch")}
    found = [speaker for speaker in speakers if speaker.casefold() in forms]
    return found[0] if len(found) == 1 else None


def choose_wearer(wearer: Wearer, speakers: Collection[str], source: object) -> set[str]:
    """The speakers or channels that `wearer` names. Nobody, for `none` or a lone party."""
    choices = f"choose from {listing(speakers)}, or none"
    if wearer is None:
        if len(speakers) > 1:
            raise FloorcastError(f"{source}: say who the wearer is with --wearer; {choices}")
        return set()
    if str(wearer).lower() == "none" and wearer not in speakers:
        return set()
    names = wearer if isinstance(wearer, list | tuple | set) else str(wearer).split(",")
    chosen = set()
    for name in names:
        speaker = match_speaker(name, speakers)
        if speaker is None:
            raise FloorcastError(f"{source}: the wearer {name} is not there; {choices}")
        chosen.add(speaker)
    return chosen


def activity_ticks(spans: Iterable[Span], wearer: Collection[str], rows: int) -> np.ndarray:
    """[rows, 10, 2]: whether the wearer and others speak at each tick."""
    sides: tuple[list[Span], list[Span]] = ([], [])
    for span in spans:
        sides[span.speaker not in wearer].append(span)
    ticks = [covered(side, rows * TICKS, TICK_MS) for side in sides]
    return np.stack(ticks, axis=-1).reshape(rows, TICKS, 2)


def name_speakers(
    words: Sequence[Word], speakers: Collection[str], source: object, strict: bool = True
) -> list[Word]:
    """`words` with each speaker spelt as in `speakers`. If `strict`, a stranger is an error."""
    names = {name: match_speaker(name, speakers) for name in {word.speaker for word in words}}
    for name in sorted(name for name, speaker in names.items() if strict and speaker is None):
        raise FloorcastError(f"{source}: its channel {name} is not one of {listing(speakers)}")
    return [word._replace(speaker=names[word.speaker] or word.speaker) for word in words]
