import functools

import numpy as np
import pytest

from floorcast.formats.media import write_sound
from floorcast.frontend.media_rows import load_sound
from tests.runtime.test_predict import CALL

RATE = 16_000


@functools.cache
def phrases():
    caller, agent = load_sound(CALL)
    return caller[69_000:83_400], caller[325_000:373_300], agent[277_300:315_200]


def call(seed, turns=3, holds_s=(0.3, 0.6), gap_s=1.5):
    """The agent opens. Each of the caller's turns has one pause, and is answered."""
    rng, (opening, closing, answer) = np.random.default_rng(seed), phrases()
    parts = [(1, answer, 0.6)]
    parts += [
        part
        for _ in range(turns)
        for part in [(0, opening, rng.uniform(*holds_s)), (0, closing, gap_s), (1, answer, 0.6)]
    ]
    padded = [np.outer(np.eye(2)[side], np.pad(own, (0, int(s * RATE)))) for side, own, s in parts]
    sound = np.concatenate(padded, axis=1)
    return (sound + 1e-4 * rng.standard_normal(sound.shape)).astype(np.float32)


@pytest.fixture
def write_calls(tmp_path):
    def write(count, **options):
        (folder := tmp_path / "calls").mkdir(exist_ok=True)
        for seed in range(count):
            write_sound(folder / f"{seed}.wav", call(seed, **options), RATE, "pcm_s16le")
        return folder

    return write
