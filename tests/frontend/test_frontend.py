import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from floorcast.frontend.logmel import OVERLAP, SILENCE, log_mel
from floorcast.frontend.media_rows import KnownWord
from floorcast.frontend.memory import new_memory, remember
from floorcast.frontend.resample import RowResampler
from floorcast.runtime.stages import word_ids
from floorcast.runtime.stages._base import SIDES, Batch, ModelFolder, Rows

RATES = [8000, 11025, 16000, 22050, 44100, 48000, 48008, 96000]


def noise(seed, *shape):
    return np.random.default_rng(seed).normal(0, 0.1, shape).astype(np.float32)


@pytest.mark.parametrize("rate", RATES)
def test_a_tone_comes_out_as_the_same_tone_slightly_late(rate):
    tone = np.sin(2 * np.pi * 440 * np.arange(rate) / rate).astype(np.float32)
    out = RowResampler(rate).push(tone[None])[0]
    late_s = 0 if rate == 16000 else 12 / min(rate, 16000)
    expected = np.sin(2 * np.pi * 440 * (np.arange(16000) / 16000 - late_s))
    assert np.abs(out - expected)[100:].max() < (0.07 if rate == 48008 else 0.002)


def test_sound_above_8_khz_is_removed():
    tone = np.sin(2 * np.pi * 10_000 * np.arange(48000) / 48000).astype(np.float32)
    assert np.abs(RowResampler(48000).push(tone[None])[0, 100:]).max() < 0.001


@given(st.sampled_from(RATES), st.lists(st.floats(0, 1), max_size=6), st.integers(1, 4))
def test_resampling_ignores_chunks_and_the_future(rate, cuts, rows):
    sound = noise(0, 2, rate)
    whole = RowResampler(rate).push(sound)
    sound[:, -(-rows * rate // 5) :] = 1
    resampler = RowResampler(rate)
    chunks = np.split(sound, sorted(int(cut * rate) for cut in cuts), axis=1)
    out = np.concatenate([resampler.push(chunk) for chunk in chunks], axis=1)
    assert out.shape == (2, 16000)
    np.testing.assert_allclose(out[:, : rows * 3200], whole[:, : rows * 3200], atol=1e-6)


def test_log_mel_measures_power_as_scipy_does():
    sound = noise(1, 1, 64000)
    _, density = signal.welch(sound[0], 16000, nperseg=512)
    power = np.mean(10 ** log_mel(sound)[0, 1:])
    assert power == pytest.approx(density[2:-16].mean() * 8000, rel=0.05)
    np.testing.assert_allclose(log_mel(sound * 0), SILENCE)


def test_log_mel_ignores_chunks_and_the_future():
    sound = noise(2, 2, 9600)
    first, second = sound[:, :3200], sound[:, 3200:]
    pieces = np.concatenate([log_mel(first), log_mel(second, first[:, -OVERLAP:])], axis=1)
    np.testing.assert_allclose(pieces, log_mel(sound), atol=1e-5)


def test_memory_is_a_causal_moving_average():
    ticks = np.random.default_rng(3).random((1, 300, 10, 2))
    memory, _ = remember(ticks, new_memory())
    decay = np.exp(-0.2 / 15)
    expected = signal.lfilter([1 - decay], [1, -decay], ticks[0].mean(axis=1), axis=0)
    np.testing.assert_allclose(memory["activity.memory"][0, :, 1, :2], expected, atol=1e-6)


def test_interaction_count_starts_overlap_and_silence_however_the_rows_are_cut():
    speaks = np.array([[0, 0], [0, 1], [1, 1], [1, 0], [1, 1], [0, 0], [1, 0]], np.float32)
    ticks, state = np.repeat(speaks[None, :, None], 10, axis=2), new_memory()
    first, state = remember(ticks[:, :3], state)
    second, _ = remember(ticks[:, 3:], state)
    interaction = np.concatenate(
        [first["activity.interaction"], second["activity.interaction"]], axis=1
    )
    events = np.zeros((7, 6))
    for column, rows in enumerate([[2], [4], [6], [1], [2, 4], [0, 5]]):
        events[rows, column] = 1
    decay = np.exp(-0.2 / 4)
    expected = signal.lfilter([1 - decay], [1, -decay], events, axis=0)
    np.testing.assert_allclose(interaction[0, :, 0], expected, atol=1e-6)


@given(st.integers(0, 1000), st.integers(1, 199))
def test_ages_and_rates_are_those_of_a_plain_count(seed, cut):
    rng = np.random.default_rng(seed)
    speaks = np.cumsum(rng.random((200, 2)) < 0.12, axis=0) % 2 == 1
    ticks = np.repeat(speaks[None, :, None], 10, axis=2)
    first, state = remember(ticks[:, :cut], new_memory())
    second, _ = remember(ticks[:, cut:], state)
    ages, rates = (
        np.concatenate([first[name][0], second[name][0]])
        for name in ("activity.ages", "activity.rates")
    )
    quiet, spoken, since_turn = np.full(2, 3000), np.zeros(2), np.full((2, 2), 3000)
    changes, chances = np.zeros((6, 2)), np.zeros((6, 2))
    usual = np.array([0.2, 0.1, 0.3, 0.15, 0.1, 0.15])[:, None]
    for row, now in enumerate(speaks):
        before, last = quiet == 0, quiet < quiet[::-1]
        silence, overlap = not before.any(), np.full(2, before.all())
        brief, resumable = before & (spoken <= 3), ~before & (quiet <= 5)
        met = np.array([brief, spoken > 3, overlap, resumable, silence & ~last, silence & last])
        chances = chances * np.exp(-0.2 / 60) + met
        changes = changes * np.exp(-0.2 / 60) + (met & (now != before))
        quiet, spoken = np.minimum(quiet + 1, 3000) * ~now, (spoken + 1) * now
        since_turn = np.minimum(since_turn + 1, 3000) * (spoken <= [[5], [12]])
        assert ages[row].tolist() == [quiet.tolist(), spoken.tolist(), *since_turn.tolist()]
        assert np.allclose(rates[row, :6], (changes + 4 * usual) / (chances + 4), atol=1e-5)


def test_words_lose_case_and_punctuation():
    said = [(0, 1, "Mm-hmm, OK."), (1, 1, "mhm"), (1, 1, "okay"), (1, 0, "...")]
    words = [KnownWord(row, SIDES[side], text) for row, side, text in said]
    batch = Batch([Rows(0, 2, "pair", None, words=words)])
    word_ids.Stage(ModelFolder()).step(batch, [None])
    (ids,) = batch.arrays["words.ids"]
    assert ids[0].tolist() == ids[1].tolist()
    assert ids[0, 0].tolist() == [0, 0]
    assert 0 != ids[0, 1, 0] != ids[0, 1, 1] != 0
