"""What the six microphones hear. The delays and levels of a voice follow its direction."""

import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from floorcast.corpora.render.options import FRAME_SAMPLES, Options
from floorcast.corpora.scenes.acoustics import convolve, gain, room_response
from floorcast.frontend.resample import RATE

# Metres to the right of and in front of the head's centre, in EasyCom's channel order: left,
# front centre, right front, right rear, left ear, right ear. Plausible, not measured.
POSITIONS = np.array([(-0.08, 0.06), (0, 0.1), (0.07, 0.08), (0.08, 0.03), (-0.08, 0), (0.08, 0)])
EARS = slice(4, 6)
SOUND_M_PER_S = 343
DIRECT_DB = 3  # a guest's direct sound against its reverberation
WEARER_DB, WEARER_DIRECT_DB = 12, 20
LEVEL_DB = -34  # of a guest's speech, against full scale


class Room:
    def __init__(self, options: Options, rng: np.random.Generator) -> None:
        self._tails = _diffuse_tails(options.rt60_s, rng)
        self._babble_paths = _diffuse_tails(options.rt60_s, rng) * gain(-options.others_db)
        self.lead_in = self._babble_paths.shape[1]

    def hear(
        self, wearer: np.ndarray, guests: np.ndarray, angles: np.ndarray, babble: np.ndarray
    ) -> np.ndarray:
        """[6, samples] from dry sounds with a root mean square of 1 while they last.

        `angles` is [guests, frames]. `babble` starts `lead_in` samples early, to fill the room.
        """
        guests = guests / np.sqrt(1 + gain(-DIRECT_DB) ** 2)
        wearer = wearer * gain(WEARER_DB)
        echoing = guests.sum(axis=0) * gain(-DIRECT_DB) + wearer * gain(-WEARER_DIRECT_DB)
        sound = _direct(guests, angles) + wearer + convolve(echoing, self._tails)
        sound += convolve(babble, self._babble_paths)[:, self.lead_in :]
        return np.clip(sound * gain(LEVEL_DB), -0.999, 0.999)


def _diffuse_tails(rt60_s: float, rng: np.random.Generator) -> np.ndarray:
    """[6, taps] of energy 1, as alike at each frequency as sound from all sides makes them."""
    tails = np.stack([room_response(rng, rt60_s, 0)[1:] for _ in POSITIONS])
    size = 2 * RATE
    distances = np.linalg.norm(POSITIONS[:, None] - POSITIONS, axis=-1)
    hertz = np.fft.rfftfreq(size, 1 / RATE)[:, None, None]
    coherence = np.sinc(2 * hertz * distances / SOUND_M_PER_S) + 1e-3 * np.eye(len(POSITIONS))
    mixed = np.einsum("fij,jf->if", np.linalg.cholesky(coherence), np.fft.rfft(tails, size))
    tails = np.fft.irfft(mixed)[:, : tails.shape[1]]
    return (tails / np.linalg.norm(tails, axis=1, keepdims=True)).astype(np.float32)


def _direct(voices: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Each frame of each voice arrives from its own angle, and cross-fades into the next."""
    hop, frames = FRAME_SAMPLES, angles.shape[1]
    taper = np.hanning(2 * hop + 1)[:-1].astype(np.float32)
    heard = np.zeros((frames + 2, len(POSITIONS), hop), np.float32)
    for voice, degrees in zip(voices, np.rint(angles).astype(int) % 360, strict=True):
        windows = sliding_window_view(np.pad(voice, hop), 2 * hop)[::hop]
        loud = np.flatnonzero(windows.any(axis=1))
        spectra = np.fft.rfft(windows[loud] * taper)[:, None]
        pieces = np.fft.irfft(spectra * _steering()[degrees[np.minimum(loud, frames - 1)]])
        heard[loud] += pieces[..., :hop]
        heard[loud + 1] += pieces[..., hop:]
    return heard[1:-1].swapaxes(0, 1).reshape(len(POSITIONS), -1)


@functools.cache
def _steering() -> np.ndarray:
    """[360, 6, bins]: a plane wave's delay, and the head's shadow on high frequencies."""
    radians = np.radians(np.arange(360))
    nearer_m = (np.stack([np.sin(radians), np.cos(radians)], axis=1) @ POSITIONS.T)[..., None]
    hertz = np.fft.rfftfreq(2 * FRAME_SAMPLES, 1 / RATE)
    facing = nearer_m / np.linalg.norm(POSITIONS, axis=1)[:, None]
    level = 1 + 0.5 * facing * hertz / (hertz + 1500)
    level /= np.sqrt(np.mean(level**2, axis=1, keepdims=True))
    return (level * np.exp(2j * np.pi * hertz * nearer_m / SOUND_M_PER_S)).astype(np.complex64)
