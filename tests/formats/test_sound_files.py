"""Sound as recorders and editors save it."""

import struct
import warnings

import av
import numpy as np
import pytest

from floorcast.errors import FloorcastWarning
from floorcast.formats.media import probe, read_sound, same_on_every_channel, write_sound

RATE, SECONDS = 16_000, 6
SOUND = np.random.default_rng(0).uniform(-0.3, 0.3, (2, RATE * SECONDS)).astype(np.float32)
pytestmark = pytest.mark.filterwarnings("error::floorcast.errors.FloorcastWarning")


def decoded(path):
    return np.concatenate(list(read_sound(path)), axis=1)


def wave(samples, tag, bits, order="<", size=None):
    form = struct.pack(f"{order}IHHIIHH", 16, tag, 2, RATE, RATE * bits // 4, bits // 4, bits)
    sizes = [struct.pack(f"{order}I", n) for n in (36 + len(samples), len(samples))]
    if size is not None:
        sizes = [struct.pack(f"{order}I", size)] * 2
    start = b"RIFF" if order == "<" else b"RIFX"
    return start + sizes[0] + b"WAVEfmt " + form + b"data" + sizes[1] + samples


@pytest.mark.parametrize(("tag", "bits"), [(1, 16), (1, 24), (1, 32), (3, 32), (3, 64)])
def test_a_big_endian_wav(tmp_path, tag, bits):
    if tag == 3:
        samples = SOUND.T.astype(f">f{bits // 8}").tobytes()
    else:
        whole = (SOUND.T * 2**31).astype(">i4", order="C").view(np.uint8).reshape(-1, 4)
        samples = whole[:, : bits // 8].tobytes()
    (tmp_path / "a.wav").write_bytes(wave(samples, tag, bits, ">"))
    np.testing.assert_allclose(decoded(tmp_path / "a.wav"), SOUND, atol=1e-4)


def encoded(path, codec, sound=SOUND, **muxer):
    with av.open(path, "w", options=muxer) as container:
        stream = container.add_stream(codec, RATE, {"b": "64000"}, layout="stereo")
        for start in range(0, sound.shape[1], 4000):
            frame = av.AudioFrame.from_ndarray(sound[:, start:][:, :4000].copy(), "fltp", "stereo")
            frame.sample_rate, frame.pts = RATE, start
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


@pytest.mark.parametrize(
    ("ending", "codec", "muxer"),
    [
        ("wav", "pcm_s16le", {}),
        ("wav", "pcm_s24le", {"rf64": "always"}),
        ("wav", "pcm_mulaw", {}),
        ("wav", "adpcm_ima_wav", {}),
        ("w64", "pcm_s16le", {}),
        ("caf", "pcm_s16le", {}),
        ("aiff", "pcm_s16be", {}),
        ("au", "pcm_s16be", {}),
        ("flac", "flac", {}),
        ("mp3", "libmp3lame", {}),
        ("m4a", "aac", {"movflags": "faststart"}),
        ("webm", "libopus", {}),
        ("wma", "wmav2", {}),
        ("avi", "pcm_s16le", {}),
    ],
)
def test_a_cut_file_gives_what_it_has_and_says_what_is_missing(tmp_path, ending, codec, muxer):
    path = encoded(tmp_path / f"a.{ending}", codec, **muxer)
    whole, rate = decoded(path), probe(path).rate
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.warns(FloorcastWarning, match=r"of the 6\.\d s that it states, so [23]\.\d s are"):
        cut = decoded(path)
    assert 2 < cut.shape[1] / rate < 4
    np.testing.assert_array_equal(cut[:, : 2 * rate], whole[:, : 2 * rate])


def test_sound_lost_in_the_middle_is_silence_and_is_named(tmp_path):
    path = encoded(tmp_path / "a.flac", "flac")
    whole, content = decoded(path), path.read_bytes()
    path.write_bytes(content[:100_000] + bytes(60_000) + content[160_000:])
    with pytest.warns(FloorcastWarning, match="has no sound for"):
        np.testing.assert_array_equal(decoded(path)[:, -RATE:], whole[:, -RATE:])


@pytest.mark.parametrize("size", [0, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wav_written_to_a_pipe_is_not_called_cut(tmp_path, size):
    (tmp_path / "a.wav").write_bytes(wave(SOUND.T.tobytes(), 3, 32, size=size))
    np.testing.assert_array_equal(decoded(tmp_path / "a.wav"), SOUND)


def test_nor_is_an_mp3_whose_length_is_only_guessed(tmp_path):
    quiet = SOUND * (np.arange(SOUND.shape[1]) > 3 * RATE)
    with av.open(tmp_path / "a.mp3", "w", options={"write_xing": "0"}) as container:
        stream = container.add_stream("libmp3lame", RATE, {"abr": "1", "b": "96000"})
        frame = av.AudioFrame.from_ndarray(quiet, "fltp", "stereo")
        frame.sample_rate = RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])
    assert decoded(tmp_path / "a.mp3").shape[1] / RATE == pytest.approx(SECONDS, abs=0.2)


def with_tracks(path, *tracks, video_s=0):
    with av.open(path, "w") as container:
        layouts = [["mono", "stereo"][len(track) - 1] for track in tracks]
        streams = [container.add_stream("pcm_f32le", RATE, layout=name) for name in layouts]
        if video_s:
            video = container.add_stream("mpeg4", 1, width=32, height=32)
            for _ in range(video_s):
                container.mux(video.encode(av.VideoFrame(32, 32)))
        for stream, track, layout in zip(streams, tracks, layouts, strict=True):
            frame = av.AudioFrame.from_ndarray(track.copy(), "fltp", layout)
            frame.sample_rate, frame.pts = RATE, 0
            container.mux(stream.encode(frame))
    return path


@pytest.mark.parametrize("name", ["a.mkv", "a.mov"])
def test_nor_is_sound_that_ends_before_its_video(tmp_path, name):
    np.testing.assert_array_equal(decoded(with_tracks(tmp_path / name, SOUND, video_s=9)), SOUND)


def test_mono_tracks_are_channels(tmp_path, refused):
    path = with_tracks(tmp_path / "a.mkv", SOUND[:1], SOUND[1:, :50_000])
    expected = SOUND.copy()
    expected[1, 50_000:] = 0
    np.testing.assert_array_equal(decoded(path), expected)
    assert "2 sound tracks" in refused("predict", path)


def test_a_track_that_is_passed_over_is_named_once(tmp_path, cli):
    path = with_tracks(tmp_path / "a.mkv", SOUND, SOUND[:1])
    assert cli("predict", path, "--wearer", 1).err.count("has 2 sound tracks") == 1


@pytest.mark.parametrize(("name", "codec"), [("a.wav", "pcm_s16le"), ("a.mp3", "libmp3lame")])
def test_one_sound_on_two_channels_is_told_from_two(tmp_path, name, codec):
    def same(*channels):
        return same_on_every_channel(encoded(tmp_path / name, codec, np.stack(channels)))

    late = np.arange(SOUND.shape[1]) > 5 * RATE
    assert same(SOUND[0], SOUND[0])
    assert same(SOUND[0], SOUND[0] + SOUND[1] * 1e-4)
    assert not same(SOUND[0], np.where(late, SOUND[1], SOUND[0]))
    assert not same(SOUND[0] * late, SOUND[0] * 0)
    assert not same(SOUND[0], SOUND[0] * 0.3)
    assert not same(SOUND[0] * 0, SOUND[0] * 0)


def test_the_command_says_what_is_missing_in_one_line(tmp_path, cli):
    path = tmp_path / "a.wav"
    write_sound(path, SOUND, RATE, "pcm_s16le")
    path.write_bytes(path.read_bytes()[: 4 * 2 * RATE + 1000])
    with warnings.catch_warnings(action="ignore"):
        result = cli("predict", path, "--wearer", 1)
    assert "10 rows" in result.out
    assert result.err.count("\n") == 1
    assert "4.0 s are missing" in result.err
