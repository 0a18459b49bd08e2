import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import floorcast
from floorcast import FloorcastError
from floorcast.formats.media import write_sound
from floorcast.formats.transcripts import read_ctm
from floorcast.frontend.media_rows import load_sound
from floorcast.timeline.forecast import Forecast
from tests.runtime.test_predict import CALL, WORDS, assert_same_rows

model = functools.cache(floorcast.load)


@functools.cache
def call(rate=16000):
    """Six seconds of others and the wearer, as int16."""
    sound = signal.resample_poly(load_sound(CALL)[:, :96_000], rate, 16000, axis=1)
    return np.rint(sound * 32768).astype(np.int16)


@given(
    st.sampled_from([8000, 11025, 16000, 44100, 48000, 48008, 96000]),
    st.lists(st.floats(0, 1), max_size=30),
    st.sampled_from([np.asarray, np.ndarray.tobytes, lambda chunk: chunk / 32768]),
)
def test_any_chunking_gives_predicts_rows(tmp_path_factory, rate, cuts, form):
    path = tmp_path_factory.mktemp("call") / "call.wav"
    write_sound(path, call(rate) / 32768, rate, "pcm_f32le")
    stream = model().stream(rate)
    chunks = np.split(call(rate), sorted(int(cut * 6 * rate) for cut in cuts), axis=1)
    parts = [stream.push(others=form(others), wearer=form(wearer)) for others, wearer in chunks]
    assert_same_rows(Forecast.join(parts), model().predict(path, 1))


@pytest.mark.parametrize("rate", [8000, 44100])
def test_a_row_comes_with_the_last_sample_before_its_cutoff(rate):
    stream = model().stream(rate)
    assert len(stream.push(np.zeros(rate // 5 - 1))) == 0
    assert stream.push(np.zeros(1)).time_s.tolist() == [0.2]


def test_bytes_may_be_cut_within_a_sample():
    data, stream = call()[0].tobytes(), model().stream()
    parts = [stream.push(data[start : start + 4001]) for start in range(0, len(data), 4001)]
    assert_same_rows(Forecast.join(parts), model().stream().push(call()[0]))


def test_the_wearers_sound_may_come_early_at_its_own_rate():
    others, wearer = call()[0], call(24000)[1]
    early = model().stream(wearer_rate=24000)
    assert len(early.push(wearer=wearer)) == 0
    assert early.wearer_queued_s == 6
    rows = Forecast.join([early.push(chunk) for chunk in np.array_split(others, 77)])
    assert_same_rows(rows, model().stream(wearer_rate=24000).push(others, wearer))
    assert rows.now[:, 0].mean() > 0.3


def test_clearing_the_queue_silences_the_wearer():
    stream = model().stream()
    assert stream.push(np.zeros(16000), call()[1]).now[-1, 0] > 0.5
    stream.clear_wearer()
    assert stream.push(np.zeros(16000)).now[1:, 0].max() < 0.5


def test_a_flag_is_the_wearers_activity():
    stream = model().stream()
    flags = [False, True, True, False, None]
    assert [round(stream.push(np.zeros(3200), flag).now[0, 0]) for flag in flags] == [0, 1, 1, 0, 0]


def test_pushed_words_are_a_ctms_words(tmp_path):
    write_sound(tmp_path / "call.wav", call() / 32768, 16000, "pcm_f32le")
    stream, parts = model().stream(), []
    for row, (others, wearer) in enumerate(np.split(call(), 30, axis=1)):
        for word in read_ctm(WORDS):
            if word.row == row:
                stream.push_words(word.text.upper(), wearer=word.speaker == "ch1")
        parts.append(stream.push(others, wearer))
    assert_same_rows(Forecast.join(parts), model().predict(tmp_path / "call.wav", 1, WORDS))
    assert not np.allclose(
        Forecast.join(parts).probs, model().stream().push(*call()).probs, atol=0.01
    )


def test_an_outside_score_moves_enter_until_someone_speaks():
    def enter(score):
        stream = model().stream()
        stream.push(np.concatenate([call()[1, :48000], np.zeros(6400, np.int16)]))
        stream.push_turn_score(score)
        return stream.push(np.concatenate([np.zeros(6400, np.int16), call()[1, 8000:40000]])).enter

    done, going_on = enter(0.95), enter(0.05)
    assert (done[:2] > going_on[:2] + 0.1).all()
    assert done[-1] == going_on[-1]


def test_mute_gaps_and_reset():
    stream = model().stream()
    first = stream.push(call()[1])
    stream.muted = True
    assert stream.push(call()[1]).now[2:].max() < 0.5
    stream.muted = False
    assert stream.skip(1).time_s[-1] == pytest.approx(13)
    assert stream.skip(36_000).time_s[[0, -1]] == pytest.approx([35_983.2, 36_013])
    stream.reset()
    assert_same_rows(stream.push(call()[1]), first, atol=0)


def test_batches_and_threads_give_each_streams_own_rows():
    chunks = [np.roll(call(), 5000 * index, axis=1)[:, : 7000 + 900 * index] for index in range(40)]
    alone = [model().stream(mode=["pair", "group"][i % 2]).push(*c) for i, c in enumerate(chunks)]
    streams = [model().stream(mode=["pair", "group"][i % 2]) for i in range(40)]
    halves = [
        model().push(streams, *zip(*[np.array_split(c, 2, axis=1)[h] for c in chunks], strict=True))
        for h in (0, 1)
    ]
    for expected, *parts in zip(alone, *halves, strict=True):
        assert_same_rows(Forecast.join(parts), expected)
    with ThreadPoolExecutor(4) as pool:
        threaded = pool.map(lambda chunk: model().stream().push(*chunk), chunks[::2])
    for got, expected in zip(threaded, alone[::2], strict=True):
        assert_same_rows(got, expected, atol=0)


def test_nan_is_silence():
    sound = call()[1] / 32768
    sound[20_000:21_000] = 0
    expected = model().stream().push(sound)
    sound[20_000:21_000] = np.nan
    assert_same_rows(model().stream().push(sound), expected, atol=0)


@pytest.mark.parametrize(
    ("others", "wearer", "cause"),
    [
        (np.zeros((2, 3200)), None, "shape"),
        (np.zeros(3200, np.int32), None, "int32"),
        (np.full(3200, 9000.0), None, "scale floats"),
        (np.zeros(3200), np.zeros(16000 * 301, np.int16), "early"),
    ],
)
def test_a_bad_push_moves_no_stream(others, wearer, cause):
    streams = [model().stream(), model().stream()]
    with pytest.raises(FloorcastError, match=f"stream 1: .*{cause}"):
        model().push(streams, [np.zeros(3200), others], [None, wearer])
    assert [(stream.time_s, stream.wearer_queued_s) for stream in streams] == [(0, 0), (0, 0)]


def test_a_wearer_channel_that_stalls_and_catches_up_is_in_step_again():
    chunks, stream = np.split(call(), 300, axis=1), model().stream()
    for index, (others, wearer) in enumerate(chunks):
        late = call()[1, 50 * 320 : 151 * 320] if index == 150 else None
        stream.push(others, late if 50 <= index <= 150 else wearer)
        assert stream.wearer_queued_s == (2 if 150 <= index < 209 else 0)


def test_early_speech_as_long_as_the_silence_before_it_is_all_played():
    stream = model().stream()
    stream.push(np.zeros(48000))
    stream.push(wearer=call()[1, :48000])
    for _ in range(100):
        stream.push(np.zeros(320))
    assert stream.wearer_queued_s == 1


@given(st.integers(0, 30_000), st.integers(1, 30_000))
def test_the_wearer_starts_and_is_cleared_at_the_very_sample(start, length):
    (others, wearer), stream = call(), model().stream()
    parts = [stream.push(others[:start]), stream.push(others[start : start + length], wearer)]
    stream.clear_wearer()
    parts.append(stream.push(others[start + length : 64_000]))
    played = np.pad(wearer[:length], (start, 64_000 - start - length))
    assert_same_rows(Forecast.join(parts), model().stream().push(others[:64_000], played))


@pytest.mark.parametrize(
    ("text", "time_s", "cause"),
    [
        (None, None, "NoneType"),
        (b"yes", None, "bytes"),
        (["yes"], 1, "list"),
        ("yes", "1", "'1' s"),
    ],
)
def test_what_is_not_words_is_refused_and_harms_nothing(text, time_s, cause):
    stream = model().stream()
    with pytest.raises(FloorcastError, match=cause):
        stream.push_words(text, time_s=time_s)
    assert_same_rows(stream.push(*call()), model().stream().push(*call()), atol=0)


def test_no_waiting_word_is_dropped():
    def rows(later):
        stream = model().stream()
        stream.push_words("what do you think", time_s=1)
        for index in range(later):
            stream.push_words("so", time_s=10 + index)
        return stream.push(*call())

    assert_same_rows(rows(3000), rows(0), atol=0)
    with pytest.raises(FloorcastError, match="100,000 words are ahead"):
        rows(100_000)


def test_words_that_are_still_ahead_outlast_a_long_gap():
    early, late = model().stream(), model().stream()
    early.push_words("what do you think", time_s=61)
    early.skip(60), late.skip(60)
    late.push_words("what do you think", time_s=61)
    assert_same_rows(early.push(*call()), late.push(*call()), atol=0)
