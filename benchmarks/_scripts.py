"""What the two parties of a simulated call say, cut from read sentences."""

from typing import NamedTuple

import numpy as np

from floorcast.corpora.scenes.speech import DECAY, FADE, LEAD
from floorcast.corpora.scenes.voices import Phrase, Voice
from floorcast.frontend.resample import RATE

# Medians and log-spreads. In AMI, pauses within one person's speech have a median of 0.58 s, and
# spans of only "mm-hmm", "yeah" and the like 0.31 s; those in the headset clips are longer.
PAUSE, BACKCHANNEL = (0.58, 0.75), (0.4, 0.4)
GOES_ON = 0.25  # how often a caller says more after a whole sentence
LONGEST_GAP_IN_A_BID_S = 0.25


class Utterance(NamedTuple):
    sound: np.ndarray  # speech has a root mean square of 1, and starts at LEAD
    seconds: float
    pauses_s: list[tuple[float, float]]


def _drawn(rng: np.random.Generator, spread: tuple[float, float], most_s: float) -> float:
    return float(np.clip(spread[0] * rng.lognormal(0, spread[1]), 0.15, most_s))


def _sentence(voice: Voice, rng: np.random.Generator) -> list[Phrase]:
    ends = [0] + [index + 1 for index, phrase in enumerate(voice.phrases) if phrase.final]
    chosen = rng.integers(len(ends) - 1)
    return voice.phrases[ends[chosen] : ends[chosen + 1]]


def _join(voice: Voice, phrases: list[Phrase], gaps_s: list[float]) -> Utterance:
    lengths = np.array([phrase.end - phrase.start for phrase in phrases])
    ends = np.cumsum(lengths + np.rint([0, *gaps_s] * np.array(RATE)).astype(int))
    starts = ends - lengths
    sound = np.zeros(LEAD + ends[-1] + DECAY, np.float32)
    for phrase, start in zip(phrases, starts, strict=True):
        piece = voice.samples[max(0, phrase.start - LEAD) : phrase.end + DECAY]
        to_edge = np.minimum(np.arange(len(piece)), np.arange(len(piece))[::-1])
        sound[start : start + len(piece)] += piece * np.minimum(1, to_edge / FADE)
    pauses_s = list(zip((ends[:-1] / RATE).tolist(), (starts[1:] / RATE).tolist(), strict=True))
    return Utterance(sound * np.float32(voice.gain), int(ends[-1]) / RATE, pauses_s)


def caller_turn(
    voice: Voice, rng: np.random.Generator, takeover: bool = False, slowness: float = 1
) -> Utterance:
    """It pauses wherever the reader did. A takeover hurries through its first sentence."""
    phrases = _sentence(voice, rng)
    longest_s = [LONGEST_GAP_IN_A_BID_S if takeover else 2.0] * (len(phrases) - 1)
    while rng.random() < GOES_ON:
        phrases = phrases + _sentence(voice, rng)
    longest_s += [2.0] * (len(phrases) - 1 - len(longest_s))
    return _join(voice, phrases, [slowness * _drawn(rng, PAUSE, most_s) for most_s in longest_s])


def agent_turn(voice: Voice, rng: np.random.Generator) -> Utterance:
    phrases: list[Phrase] = []
    while sum(phrase.end - phrase.start for phrase in phrases) < 4 * RATE:
        phrases += _sentence(voice, rng)
    gaps_s = [rng.uniform(0.3, 0.7) if p.final else rng.uniform(0.12, 0.3) for p in phrases[:-1]]
    return _join(voice, phrases, gaps_s)


def backchannel(voice: Voice, rng: np.random.Generator) -> Utterance:
    """The voices have none, so it is the first or last syllables of a phrase."""
    length = int(_drawn(rng, BACKCHANNEL, 1.0) * RATE)
    start, end, *_ = voice.phrases[rng.choice(np.flatnonzero(voice.lengths >= length))]
    if rng.random() < 0.5:
        return _join(voice, [Phrase(end - length + LEAD, end)], [])
    cut = _join(voice, [Phrase(start, start + length - DECAY // 2)], [])
    cut.sound[-DECAY:] *= np.linspace(1, 0, DECAY, dtype=np.float32)
    return cut
