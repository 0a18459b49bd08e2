"""One voice that pauses often: at its sentences' ends, between phrases, and in hesitation.

Read speech hardly hesitates, so hesitations are made: a phrase is cut between syllables, and the
speaker stops short, draws the last syllable out, or adds a filler made of its vowel.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from floorcast.corpora.scenes.acoustics import change_speed, convolve, gain, room_response, stretch
from floorcast.corpora.scenes.speech import DECAY, LEAD, paste
from floorcast.corpora.scenes.voices import FRAME, MS, Voice
from floorcast.frontend.resample import RATE
from floorcast.voice.train.scenes.channels import Sounds, background, transmit

HESITATES = 0.35  # share of the phrases that are long enough
FADED = 20 * MS  # of a faded end, what no longer counts as speech


class Pause(NamedTuple):
    start: int  # in samples
    end: int
    final: float  # 1 if the speech before it ended its utterance; NaN if unknown


class _Piece(NamedTuple):
    sound: np.ndarray
    tail: int  # samples after the speech's end
    final: float


def render_monologue(
    sounds: Sounds, length: int, rng: np.random.Generator
) -> tuple[np.ndarray, list[Pause]]:
    # Many real voices teach more than a few synthetic ones with many phrases.
    anyone = sounds.voices[rng.integers(len(sounds.voices))]
    voice = anyone if rng.random() < 0.5 else sounds.pick_voice(rng)
    speed = int(rng.integers(82, 125))
    dry = np.zeros(length * speed // 100 + 2, np.float32)
    position, pauses = int(rng.uniform(0, 0.6) * RATE), []
    for piece in _pieces(voice, rng):
        paste(dry, position, piece.sound)
        start = position + len(piece.sound) - piece.tail
        pause_s = rng.uniform(2, 6) if rng.random() < 0.04 else 0.55 * rng.lognormal(0, 0.6)
        position = start + int(max(0.25, pause_s) * RATE)
        pauses.append(Pause(start * 100 // speed, position * 100 // speed, piece.final))
        if position >= len(dry):
            break
    room = room_response(rng, rng.uniform(0.15, 0.7), rng.uniform(3, 35))
    sound = convolve(change_speed(dry, speed, length) * np.float32(voice.gain), room)
    sound += background(sounds, length, rng) * gain(rng.uniform(-20, -3))
    return transmit(sound, rng.uniform(-48, -14), rng), pauses


def _pieces(voice: Voice, rng: np.random.Generator) -> Iterator[_Piece]:
    """The voice's phrases in their own order, from a random one on, without end."""
    index = int(rng.integers(len(voice.phrases)))
    while True:
        index = (index + 1) % len(voice.phrases)
        phrase = voice.phrases[index]
        sound = voice.samples[max(0, phrase.start - LEAD) : phrase.end + DECAY][-5 * RATE :]
        sound = sound.astype(np.float32)
        if len(sound) > 900 * MS and rng.random() < HESITATES:
            vowel, cut = _syllable(sound, rng)
            yield _Piece(_hesitate(sound[:cut], vowel, rng), FADED, 0.0)
            sound = sound[cut:]
        # Other phrases get the same marks of editing, so that those tell nothing.
        elif len(sound) > 900 * MS and rng.random() < 0.4:
            first = int(rng.integers(len(sound) - 750 * MS))
            past = first + int(rng.uniform(100, 300) * MS)
            slowed = stretch(sound[first:past], rng.uniform(1.2, 2.5))
            sound = np.concatenate([sound[:first], slowed, sound[past:]])
        if len(sound) > 400 * MS and rng.random() < 0.3:
            yield _Piece(_fade(sound[: -int(rng.uniform(70, 160) * MS)], rng), FADED, phrase.final)
        else:
            yield _Piece(sound, DECAY, phrase.final)


def _syllable(sound: np.ndarray, rng: np.random.Generator) -> tuple[int, int]:
    """Where a random syllable's vowel starts, and the quietest moment soon after."""
    frames = sound[: len(sound) // FRAME * FRAME].reshape(-1, FRAME)
    power = np.convolve(frames.var(axis=1), np.ones(3), "same")
    first = int(rng.integers(20, len(power) - 55))
    peak = first + int(power[first : first + 20].argmax())
    return (peak - 3) * FRAME, (peak + 6 + int(power[peak + 5 : peak + 22].argmin())) * FRAME


def _hesitate(sound: np.ndarray, vowel: int, rng: np.random.Generator) -> np.ndarray:
    manner = rng.choice(["stop", "drawl", "filler"], p=[0.35, 0.45, 0.2])
    if manner == "stop":
        return _fade(sound, rng)
    if manner == "drawl":
        drawn_out = stretch(sound[vowel:], rng.uniform(1.5, 3.2))
        return _fade(np.concatenate([sound[:vowel], drawn_out]), rng)
    filler = stretch(sound[vowel : vowel + 90 * MS], rng.uniform(3, 7)) * gain(rng.uniform(-8, 0))
    filler[: 25 * MS] *= np.linspace(0, 1, 25 * MS)
    silence = np.zeros(int(rng.uniform(0, 250) * MS), np.float32)
    return np.concatenate([_fade(sound, rng), silence, _fade(filler, rng)])


def _fade(sound: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    to_end = np.arange(len(sound), dtype=np.float32)[::-1] / (rng.uniform(30, 140) * MS)
    return sound * np.minimum(1, to_end) ** 2
