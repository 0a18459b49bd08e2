import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from floorcast.frontend.media_rows import MediaRows
from floorcast.studies.visible_speakers.features.direction import Extractor
from floorcast.studies.visible_speakers.voice_cues import LAGS, direction, loudness


def noise(seed, channels, rows):
    return np.random.default_rng(seed).normal(0, 0.1, (channels, 3200 * rows)).astype(np.float32)


@pytest.mark.parametrize("delay", [-7, 0, 3])
def test_direction_peaks_at_the_delay_between_two_microphones(delay):
    (voice,) = noise(0, 1, 2)
    heard = np.stack([np.roll(voice, delay), voice]) + noise(1, 2, 2) / 2
    assert (LAGS[direction(heard).argmax(axis=-1)] == delay).all()


def test_loudness_rises_at_the_picture_after_a_burst():
    sound = noise(0, 1, 2) / 100
    sound[0, 4100:4400] *= 100
    assert loudness(sound, {}).mean(axis=-1).argmax() == 5


@given(st.integers(0, 1000), st.integers(1, 3))
def test_neither_the_future_nor_the_steps_change_the_past(seed, row):
    sound, state, step = noise(seed, 3, 4), {}, Extractor(None).step
    whole = step(MediaRows(0, sound), {})
    parts = [step(MediaRows(0, part), state) for part in np.split(sound, [3200 * row], axis=1)]
    for name, array in whole.items():
        np.testing.assert_allclose(np.concatenate([p[name] for p in parts]), array, atol=4e-3)
