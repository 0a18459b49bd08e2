"""Bytes are read as what they are, or refused."""

import io
import itertools
import json
import sys

import av
import numpy as np
import pytest

from floorcast import FloorcastError
from floorcast.runtime.encodings import decode, is_sound_file
from floorcast.timeline.forecast import Forecast
from tests.runtime.test_predict import assert_same_rows
from tests.runtime.test_stream import call, model

RAW = {"s16": "s16le", "f32": "f32le", "mulaw": "mulaw", "alaw": "alaw"}
FILES = [
    ("wav", "pcm_s16le", {}),
    ("w64", "pcm_s16le", {}),
    ("aiff", "pcm_s16be", {}),
    ("au", "pcm_mulaw", {}),
    ("caf", "pcm_s16le", {}),
    ("flac", "flac", {}),
    ("ogg", "libopus", {}),
    ("webm", "libopus", {}),
    ("mp3", "libmp3lame", {}),
    ("mp3", "libmp3lame", {"id3v2_version": "0"}),
    ("mp2", "mp2", {}),
    ("adts", "aac", {}),
    ("mp4", "aac", {}),
    ("mpegts", "aac", {}),
    ("ac3", "ac3", {}),
    ("asf", "wmav2", {}),
]


def encoded(samples, rate, container, codec, options=None):
    file = io.BytesIO()
    with av.open(file, "w", container, options) as output:
        track = output.add_stream(codec, rate, layout="mono")
        track.codec_context.bit_rate = 64_000
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples[None]), "s16", "mono")
        frame.sample_rate = rate
        output.mux([*track.encode(frame), *track.encode(None)])
    return file.getvalue()


def raw(samples, encoding):
    return encoded(samples, 8000, RAW[encoding], f"pcm_{RAW[encoding]}")


def as_ffmpeg_decodes(data, encoding):
    with av.open(io.BytesIO(data), format=RAW[encoding]) as file:
        return np.concatenate([frame.to_ndarray()[0] for frame in file.decode()])


@pytest.fixture
def piped(monkeypatch):
    return lambda data: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


@pytest.mark.parametrize("encoding", ["mulaw", "alaw"])
def test_every_byte_is_the_sample_that_ffmpeg_makes_of_it(encoding):
    data = bytes(range(256))
    assert (decode(data, encoding, 1)[0][:, 0] * 32768 == as_ffmpeg_decodes(data, encoding)).all()


@pytest.mark.parametrize("encoding", RAW)
def test_bytes_cut_anywhere_give_their_samples_rows(encoding, cli, piped):
    others, wearer = (raw(side, encoding) for side in call(8000))
    expected = (
        model().stream(8000).push(*(as_ffmpeg_decodes(x, encoding) for x in (others, wearer)))
    )
    stream = model().stream(8000, encoding=encoding)
    cuts = [0, 1, 2, *sorted(np.random.default_rng(0).integers(3, len(others), 30)), len(others)]
    parts = [stream.push(others[a:b], wearer[a:b]) for a, b in itertools.pairwise(cuts)]
    assert_same_rows(Forecast.join(parts), expected)

    piped(raw(call(8000).T.ravel(), encoding))
    options = ["--rate", 8000, "--channels", 2, "--wearer", 1, "--encoding", encoding, "--json"]
    lines = cli("listen", "-", *options).out.splitlines()
    assert [json.loads(line)["enter"] for line in lines] == pytest.approx(expected.enter, abs=1e-4)


def test_the_wearer_may_have_its_own_encoding():
    others, wearer = raw(call(8000)[0], "mulaw"), call(8000)[1]
    stream = model().stream(8000, encoding="mulaw", wearer_encoding="s16")
    expected = model().stream(8000).push(as_ffmpeg_decodes(others, "mulaw"), wearer)
    assert_same_rows(stream.push(others, wearer.tobytes()), expected)


@pytest.mark.parametrize(("container", "codec", "options"), FILES)
def test_a_sound_file_is_not_taken_for_samples(container, codec, options, refused, piped):
    data = encoded(call(48000)[1, :48000], 48000, container, codec, options)
    piped(data)
    assert "is a sound file" in refused("listen", "-")
    for side in ("others", "wearer"):
        with pytest.raises(FloorcastError, match=f"{side} is a sound file"):
            model().stream().push(**{side: data})


@pytest.mark.parametrize("encoding", RAW)
def test_samples_that_begin_as_a_frame_does_are_samples(encoding):
    rng = np.random.default_rng(0)
    for loudest in (0, 2, 40, 2000):
        data = raw(rng.integers(-loudest, loudest + 1, 9000).astype(np.int16), encoding)
        for start in (b"", b"\xff\xfb\x90\x00", b"\xff\xf1\x50\x40", b"\x0b\x77", b"G\x40\x00"):
            assert not is_sound_file(start + data)


def test_a_memoryview_of_floats_is_floats():
    sound = (call()[1] / 32768).astype(np.float32)
    assert_same_rows(model().stream().push(memoryview(sound)), model().stream().push(sound))


@pytest.mark.parametrize("gap_s", [1, 40])
def test_half_a_sample_outlasts_a_gap(gap_s):
    def rows(cut):
        data, stream = call()[1].tobytes(), model().stream()
        stream.push(data[:cut])
        stream.skip(gap_s)
        return stream.push(data[cut:])

    assert_same_rows(rows(6401), rows(6400))


def test_a_wrong_encoding_is_named(refused, piped, tmp_path):
    with pytest.raises(FloorcastError, match="choose from s16, f32, mulaw, alaw"):
        model().stream(encoding="ulaw")
    piped(call()[1].tobytes())
    assert "check its encoding" in refused("listen", "-", "--encoding", "f32")
    assert "give - as INPUT" in refused("listen", tmp_path / "call.raw", "--encoding", "alaw")
    assert "not both" in refused("listen", "-", "--microphone", 3)
