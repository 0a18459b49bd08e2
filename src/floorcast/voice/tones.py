"""Tell hums, beeps and notes from a voice: their partials hold still, and a voice's never do.

In three evenly spaced spectra a, b and c, a sinusoid that is steady or dying away has a * c = b * b
at its peak. How far a peak is from that is its unpredictability, as in an audio coder's measure of
tonality. A sequential test adds up this evidence wherever a detector has heard speech.
"""

import numpy as np

from floorcast.frontend.logmel import HOP
from floorcast.frontend.resample import ROW_SAMPLES
from floorcast.timeline.rows import TICKS

WINDOW, BINS = 1024, 256  # 64 ms, to part the harmonics of overlapping notes; up to 4 kHz
PAST = 2 * ROW_SAMPLES + WINDOW - HOP
OVER_BACKGROUND = 16  # the power of a peak that counts
STEADY = 0.33  # a tick's mean unpredictability is lower for a tone, and higher for a voice
MOST_AGAINST = 0.1  # per tick: a note's attack is as unpredictable as a voice, but short
SURE_OF_TONES, SURE_OF_VOICE = 0.8, -1.0
KEPT_OF_TONES, KEPT_OF_VOICE = 0.95, 0.7  # of the evidence, over a row that is not examined
DOUBTED = 0.25  # what is left of activity that was tones: no speech, yet likelier than silence

_TAPER = np.hanning(WINDOW + 2)[1:-1].astype(np.float32)
_FLOOR = float(_TAPER @ _TAPER) / WINDOW**2  # a little above the noise of 16-bit samples
# Of three rows: every second tick of the first two, and then the last 11 ticks.
_FRAMES = np.r_[0 : 2 * TICKS : 2, 2 * TICKS - 1 : 3 * TICKS]


class ToneGate:
    """One conversation's channels. Takes back the voice activity that was only tones."""

    def __init__(self, channels: int) -> None:
        self._past = np.zeros((channels, PAST), np.int16)
        self._evidence = [0.0] * channels  # for tones, against a voice

    def apply(self, sound: np.ndarray, activity: np.ndarray) -> None:
        """`sound` is [channels, 3200 * rows]; `activity`, [rows, 10, channels], is changed."""
        whole = (sound * 32767).clip(-32767, 32767).astype(np.int16)  # halves a stream's memory
        sound = np.concatenate([self._past, whole], axis=1)
        self._past[:] = sound[:, -PAST:]
        for row, highest in enumerate(activity.max(axis=1).tolist()):
            for channel, evidence in enumerate(self._evidence):
                if highest[channel] > 0.5 and evidence > SURE_OF_VOICE:
                    recent = sound[channel, row * ROW_SAMPLES : (row + 1) * ROW_SAMPLES + PAST]
                    evidence = _weigh(evidence, recent, activity[row, :, channel])
                    if evidence > 0:
                        activity[row, :, channel] *= DOUBTED
                else:
                    evidence *= KEPT_OF_TONES if evidence > 0 else KEPT_OF_VOICE
                self._evidence[channel] = evidence


def _weigh(evidence: float, sound: np.ndarray, activity: np.ndarray) -> float:
    for unpredictable, speech in zip(_unpredictability(sound), activity.tolist(), strict=True):
        if unpredictable < STEADY or speech > 0.5:
            evidence = min(evidence + max(STEADY - unpredictable, -MOST_AGAINST), SURE_OF_TONES)
    return evidence


def _unpredictability(sound: np.ndarray) -> list[float]:
    """From 0 to 1, for each tick of the last of three rows.

    Only peaks that are new since the two rows before count, so a lasting hum hides no voice.
    """
    frames = np.ndarray((3 * TICKS, WINDOW), np.int16, sound, strides=(2 * HOP, 2))[_FRAMES]
    spectra = np.fft.rfft(frames * _TAPER, norm="forward")[:, :BINS]  # this norm keeps to float32
    power = np.square(np.abs(spectra))
    background = power[:TICKS, 1:-1].reshape(2, TICKS // 2, -1).mean(axis=1).min(axis=0)
    now = power[-TICKS:]
    new = now[:, 1:-1] - OVER_BACKGROUND * (background + _FLOOR)
    ticks, bins = np.nonzero((new > 0) & (now[:, 1:-1] > np.maximum(now[:, :-2], now[:, 2:])))
    a, b, c = spectra[ticks + np.arange(-TICKS - 2, -TICKS + 1)[:, None], bins + 1]
    outer, inner = a * c, b * b
    each = np.sqrt((np.abs(outer - inner) + 1e-30) / (np.abs(outer) + np.abs(inner) + 1e-30))
    heights = np.sqrt(new[ticks, bins])
    sums, totals = (np.bincount(ticks, x, TICKS).tolist() for x in (each * heights, heights))
    return [part / total if total else STEADY for part, total in zip(sums, totals, strict=True)]
