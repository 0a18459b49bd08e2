"""Hums, beeps and notes are not speech, and hide none."""

import numpy as np
import pytest
from scipy import signal

import floorcast
from floorcast.timeline.forecast import Forecast
from tests.runtime.test_predict import assert_same_rows
from tests.runtime.test_stream import call, model

SECONDS = 4


def harmonics(hertz, count, rate, slope=1.0):
    t, k = np.arange(SECONDS * rate) / rate, np.arange(1, count + 1)
    return k**-slope @ np.sin(2 * np.pi * hertz * np.outer(k, t) + k[:, None] ** 2)


def notes(rate, rng, note):
    sound, start = np.zeros(SECONDS * rate), 0
    while start < len(sound):
        sound[start:] += note(110 * 2 ** (rng.integers(18) / 12))[: len(sound) - start]
        start += int(rate * rng.uniform(0.3, 0.8))
    return sound


def string(hertz, rate, rng):
    """Karplus and Strong's plucked string."""
    period = int(rate / hertz)
    pluck = np.pad(rng.normal(size=period), (0, SECONDS * rate - period))
    return signal.lfilter([1], [1, *np.zeros(period - 1), -0.49, -0.49], pluck)


def tone(kind, rate, dbfs):
    rng, t = np.random.default_rng([rate, -dbfs]), np.arange(SECONDS * rate) / rate
    sound = {
        "hum": lambda: harmonics(100, 10, rate),
        "buzz": lambda: harmonics(120, rate // 250, rate, 0.7),
        "sawtooth": lambda: signal.sawtooth(2 * np.pi * 150 * t),
        "beeps": lambda: harmonics(220, 4, rate) * (t % 0.7 < 0.3),
        "struck": lambda: notes(rate, rng, lambda f: harmonics(f, 10, rate) * np.exp(-4 * t)),
        "plucked": lambda: notes(rate, rng, lambda f: string(f, rate, rng)),
    }[kind]()
    sound = np.pad(sound / sound.std(), (int(rng.uniform(0.4, 0.6) * rate), 3 * rate))
    return sound * 10 ** (dbfs / 20) + rng.normal(0, 10 ** (-70 / 20), len(sound))


@pytest.mark.parametrize("kind", ["hum", "buzz", "sawtooth", "beeps", "struck", "plucked"])
def test_tones_neither_get_an_answer_nor_stop_the_wearer(kind):
    for rate, dbfs in [(8000, -18), (8000, -42), (16000, -30)]:
        sound = tone(kind, rate, dbfs)
        for speaking in (False, True):
            rows = model().stream(rate).push(sound, speaking)
            assert {d.action for d in floorcast.Policy().decide(rows, speaking)} == {"hold"}


def test_notes_on_the_wearers_channel_are_not_its_speech():
    sound = tone("struck", 16000, -25)
    assert (model().stream().push(0 * sound, sound).extras["ticks"] > 0.5).mean() < 0.02


@pytest.mark.parametrize(("kind", "over_speech_db"), [("hum", 0), ("buzz", -10), ("struck", -10)])
def test_speech_is_heard_over_tones_and_ends_when_it_does(kind, over_speech_db):
    speech = np.pad(call()[1, :48000] / 32768, (16000, 32000))
    under = np.resize(tone(kind, 16000, -20)[10_000:58_000], len(speech))
    under *= speech[16000:64000].std() / under.std() * 10 ** (over_speech_db / 20)
    clean, mixed = (model().stream().push(x).now[:, 1] > 0.5 for x in (speech, speech + under))
    assert mixed[clean].mean() > 0.9
    assert mixed[22:].sum() <= 1


def test_rows_of_tones_depend_on_neither_the_chunks_nor_the_future():
    sound, stream = tone("struck", 16000, -25)[:64_000], model().stream()
    parts = [stream.push(chunk) for chunk in np.array_split(sound, 37)]
    whole = model().stream().push(np.concatenate([sound, call()[1] / 32768]))
    assert_same_rows(Forecast.join(parts), whole[:20])
