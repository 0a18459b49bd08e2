"""Files that are given together must be of one recording, and must agree on who is who."""

import collections
import string
import warnings
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from floorcast.errors import FloorcastError, FloorcastWarning
from floorcast.formats.transcripts import listing
from floorcast.frontend.activity import name_speakers
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import BACKGROUND, ROW_S, TICK_MS, Labels, Span, Word, covered

LEAST_WORDS = 20
LEAST_SHARE_IN_SPEECH = 0.6  # by chance, at most about half fall in their speaker's speech
LEAST_ROWS = 50
LEAST_ROWS_OF_ONE_SIDE = 600  # noise can fool a detector for the whole of a short mono clip
LEAST_CORRELATION = 0.3
LEAST_UNLABELLED_S = 3


def check_others(wearer: Collection[str], parties: Collection[str], source: object) -> None:
    if wearer and set(wearer) >= set(parties):
        raise FloorcastError(
            f"{source}: the wearer {listing(wearer)} leaves no others; name fewer, or none"
        )


def assign_speakers(
    words: Sequence[Word], parties: Collection[str], source: object, strict: bool = True
) -> list[Word]:
    """`words` with speakers spelt as in `parties`. NIST's channels, A and B or 1 and 2, fit too."""
    given = {word.speaker.upper() for word in words}
    channels = [f"ch{number}" for number in range(len(parties))]
    if given and set(parties) == set(channels):
        from_one = [str(number + 1) for number in range(len(channels))]
        if strict and given == {"1"} and len(channels) > 1:
            raise FloorcastError(
                f"{source}: every word has the channel 1, which may be the first, the second or a "
                f"filler; name each word's channel as one of {listing(channels)}"
            )
        for names in (string.ascii_uppercase, from_one if from_one[-1] in given else []):
            if given <= (meant := dict(zip(names, channels, strict=False))).keys():
                return [word._replace(speaker=meant[word.speaker.upper()]) for word in words]
    return name_speakers(words, parties, source, strict)


def check_words(
    words: Sequence[Word],
    ctm: object,
    source: Path,
    end_s: float | None,
    spans: Sequence[Span] | None,
    other_name: str | None,
) -> None:
    """`other_name` is the CTM's name for the recording, if it is not the source's.

    Files get renamed and cut, so another name alone refuses nothing.
    """
    if not words or end_s is None:
        return
    inside = [word for word in words if word.start_ms < end_s * 1000]
    whose = f"{ctm} seems to be of another recording" + (f", {other_name}" if other_name else "")
    if not inside:
        raise FloorcastError(
            f"{whose}: its first word is at {min(word.start_ms for word in words) / 1000:g} s, "
            f"and {source} ends at {end_s:.1f} s"
        )
    if not other_name:
        return
    if spans and (share := _share_in_speech(inside, spans)) < LEAST_SHARE_IN_SPEECH:
        raise FloorcastError(
            f"{whose}: only {share:.0%} of its words fall where {source} has their speaker speak"
        )
    if len(words) - len(inside) >= LEAST_WORDS:
        message = (
            f"{ctm} is of {other_name}, and {len(words) - len(inside)} of its {len(words)} words "
            f"come after the end of {source}"
        )
        warnings.warn(message, FloorcastWarning, stacklevel=1)


def _share_in_speech(words: Sequence[Word], spans: Sequence[Span]) -> float:
    """1 if there are too few words to tell."""
    own = collections.defaultdict(list)
    for span in spans:
        own[span.speaker].append(span)
    ticks = max(span.end_ms for span in spans) // TICK_MS
    speaking = {speaker: covered(spoken, ticks, TICK_MS) for speaker, spoken in own.items()}
    found = [
        speaking[word.speaker][word.start_ms // TICK_MS : word.end_ms // TICK_MS + 1].any()
        for word in words
        if word.speaker in speaking and word.start_ms // TICK_MS < ticks
    ]
    return float(np.mean(found)) if len(found) >= LEAST_WORDS else 1.0


def reference_mismatch(forecast: Forecast, labels: Labels, scored: np.ndarray) -> str | None:
    """Why `labels` cannot be of the forecast's recording, judged on the `scored` rows.

    A poor forecast must still get its score. So agreement is asked only of `now`, and a forecast
    without it needs a far longer tail of speech before the reference counts as too short.
    """
    truth = np.column_stack([labels.wearer, labels.others])
    perceived = not np.isnan(forecast.now).any()
    detected = forecast.now > 0.5
    speech = detected.max(axis=1) if perceived else forecast.probs[:, 0, BACKGROUND] < 0.5
    end = np.flatnonzero(truth.any(axis=1)).max(initial=-1) + 1
    tail = speech[end:][scored[end:]]
    least_rows = max(LEAST_UNLABELLED_S / ROW_S, scored.sum() / (20 if perceived else 3))
    if tail.sum() > max(least_rows, len(tail) / 4):
        return (
            f"it has no speech from {end * ROW_S:.1f} s to the forecast's end at "
            f"{len(forecast) * ROW_S:.1f} s, where the forecast has {tail.sum() * ROW_S:.0f} s"
        )
    if perceived and scored.sum() >= LEAST_ROWS:
        sides = zip(detected[scored].T, truth[scored].T, strict=True)
        found = [np.corrcoef(pair)[0, 1] for pair in sides if min(map(np.std, pair)) > 0.2]
        enough = len(found) == 2 or (found and scored.sum() >= LEAST_ROWS_OF_ONE_SIDE)
        if enough and max(found) < LEAST_CORRELATION:
            return (
                "who speaks in it does not follow wearer_now and others_now (correlation "
                f"{max(found):.2f}), so the recording or the wearer is another"
            )
    return None
