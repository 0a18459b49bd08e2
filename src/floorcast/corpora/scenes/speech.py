"""Lay a voice over given spans, so that each starts and ends as real speech does."""

from collections.abc import Iterable

import numpy as np

from floorcast.corpora.scenes.voices import MS, Phrase, Voice

FADE = 8 * MS
LEAD, DECAY = 30 * MS, 100 * MS  # kept around a phrase, where it rises and dies away
ONSET = 150 * MS
_RAMP = np.linspace(0, 1, FADE, dtype=np.float32)


def speak(
    voice: Voice,
    spans: Iterable[tuple[int, int]],
    length: int,
    rng: np.random.Generator,
    broken_off: float = 0.0,
    room_tone: bool = False,
) -> np.ndarray:
    """`length` samples, with speech of root mean square 1 in each (start, end) span of samples.

    A share `broken_off` of the spans stop in mid-phrase.
    `room_tone` fills the rest with the voice's own pauses, so that its hiss tells nothing.
    """
    sound = np.zeros(length, np.float32)
    position = 0 if room_tone and voice.pauses else length
    while position < length:
        start, end = voice.pauses[rng.integers(len(voice.pauses))]
        paste(sound, position, voice.samples[start:end])
        position += end - start - FADE
    for start, end in spans:
        index = _choose_ending(voice, end - start, rng)
        ending = voice.phrases[index]
        if rng.random() < broken_off and ending.end - ending.start > 700 * MS:
            ending = _break_off(voice, ending, rng)
            tail = voice.samples[ending.start : ending.end]
        else:
            tail = voice.samples[ending.start : ending.end + DECAY]
        position = end - (ending.end - ending.start)
        paste(sound, max(start, position), tail[max(0, start - position) :])
        while position > start + ONSET:  # earlier phrases, without the pauses between them
            index = (index - 1) % len(voice.phrases)
            earlier = voice.samples[voice.phrases[index].start : voice.phrases[index].end]
            position -= len(earlier) - FADE
            paste(sound, max(start, position), earlier[max(0, start - position) :])
        opening = voice.phrases[index]
        onset = max(position - start + FADE, min(ONSET, (end - start) // 2))
        lead = min(LEAD, opening.start)
        opening_end = min(opening.start + onset, opening.end)
        paste(sound, start - lead, voice.samples[opening.start - lead : opening_end])
    return sound * np.float32(voice.gain)


def _choose_ending(voice: Voice, length: int, rng: np.random.Generator) -> int:
    """A phrase of about this length needs the least cutting."""
    candidates = rng.integers(len(voice.phrases), size=6 if length < 700 * MS else 2)
    return int(candidates[np.abs(np.log(voice.lengths[candidates] / max(length, 1))).argmin()])


def _break_off(voice: Voice, phrase: Phrase, rng: np.random.Generator) -> Phrase:
    """Stop at the quietest moment of a random stretch, which is often between words."""
    first = int(rng.integers(phrase.start + 250 * MS, phrase.end - 400 * MS))
    frames = voice.samples[first : first + 240 * MS].reshape(12, -1).astype(np.float32)
    return Phrase(phrase.start, first + (int(frames.var(axis=1).argmin()) + 1) * 20 * MS)


def paste(sound: np.ndarray, position: int, piece: np.ndarray) -> None:
    """Replace what is there, cross-fading at both ends."""
    piece = piece[max(0, -position) : max(0, len(sound) - position)]
    if len(piece) >= 2 * FADE:
        target = sound[max(0, position) :][: len(piece)]
        target[:FADE] += _RAMP * (piece[:FADE] - target[:FADE])
        target[FADE:-FADE] = piece[FADE:-FADE]
        target[-FADE:] += _RAMP[::-1] * (piece[-FADE:] - target[-FADE:])
