import json

import av
import numpy as np
import pytest
from scipy import signal, special
from sklearn.linear_model import LogisticRegression

import floorcast
from floorcast.cli.demo import SAMPLE
from floorcast.corpora.readers import folder
from floorcast.formats.forecasts import read_forecast
from floorcast.formats.media import probe, write_sound
from floorcast.formats.transcripts import read_ctm, write_rttm
from floorcast.frontend.activity import activity_ticks
from floorcast.frontend.media_rows import load_sound
from floorcast.metrics.horizon_rule import event_scores
from floorcast.runtime.conversation import Conversation
from floorcast.timeline.rows import Span
from floorcast.timeline.windows import EVENT, KINDS, find_windows
from tests.factories import conversation

CALL, WORDS = SAMPLE.with_suffix(".opus"), SAMPLE.with_suffix(".ctm")


@pytest.fixture(scope="module")
def model():
    return floorcast.load()


@pytest.fixture(scope="module")
def sound():
    return load_sound(CALL)[:, : 16000 * 12]


def saved(path, sound, rate=16000, codec="pcm_f32le"):
    # At its default bit rate, PyAV 19's MP3 encoder overruns its buffer when it is flushed.
    write_sound(path, signal.resample_poly(sound, rate, 16000, axis=1), rate, codec, b="64000")
    return path


def assert_same_rows(one, other, atol=1e-4):
    for name, array in one.arrays().items():
        np.testing.assert_allclose(array, other.arrays()[name], atol=atol, err_msg=name)


def test_it_hears_who_speaks_in_the_sample(model):
    forecast = model.predict(CALL, wearer=1, words=WORDS)
    spans = [Span(word.speaker, word.start_ms, word.end_ms) for word in read_ctm(WORDS)]
    truth = activity_ticks(spans, ["ch1"], len(forecast))[:, -1]
    assert np.mean((forecast.now > 0.5) == truth) > 0.92
    assert np.mean(forecast.now[truth[:, 0] & ~truth[:, 1], 1] > 0.5) < 0.05  # the agent's echo
    np.testing.assert_allclose(forecast.probs.sum(axis=-1), 1, atol=1e-5)
    assert forecast.time_s[:3].tolist() == [0.2, 0.4, 0.6]


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 48000])
@pytest.mark.parametrize("seconds", [3.0, 7.39])
def test_cutting_a_recording_short_changes_no_earlier_row(model, sound, tmp_path, rate, seconds):
    at_rate = signal.resample_poly(sound, rate, 16000, axis=1)
    write_sound(tmp_path / "whole.wav", at_rate, rate, "pcm_s16le")
    write_sound(tmp_path / "cut.wav", at_rate[:, : round(seconds * rate)], rate, "pcm_s16le")
    whole, cut = (model.predict(tmp_path / name, 1, WORDS) for name in ("whole.wav", "cut.wav"))
    assert len(cut) == int(seconds * 5)
    assert_same_rows(cut, whole[: len(cut)], atol=1e-5)


def test_later_annotations_change_no_earlier_row(model, tmp_path):
    spans, _ = conversation(0)
    write_rttm(tmp_path / "a.rttm", "a", spans)
    changed = [
        span._replace(end_ms=min(span.end_ms, 20_001)) for span in spans if span.start_ms <= 20_000
    ]
    write_rttm(tmp_path / "b.rttm", "a", changed)
    one, other = (
        model.predict(tmp_path / name, ["A"], duration=30) for name in ("a.rttm", "b.rttm")
    )
    assert_same_rows(one[:100], other[:100], atol=0)
    assert not np.allclose(one.probs[100:], other.probs[100:])


@pytest.mark.parametrize("mode", ["group", "pair"])
def test_events_are_calibrated_on_real_conversation(model, data, mode):
    found = {kind: [] for kind in KINDS}
    for party in folder.prepare(data / "chime6", folder.Options()).recordings:
        for view in [view for view in party.views if view.mode == mode]:
            talk = Conversation(data, set(view.wearer), mode, [], party.rows, spans=party.speech)
            for kind, scores in event_scores(model.predict(talk)).items():
                windows = find_windows(party.labels(view), kind)
                rows, held = windows.rows()
                events = np.repeat(windows.outcome == EVENT, windows.length)
                found[kind].append([scores[rows[held]], events, np.nonzero(held)[1]])
    for scores, events, _ in map(np.hstack, found.values()):
        fitted = LogisticRegression(C=1e4).fit(special.logit(scores)[:, None], events)
        assert 2 / 3 < fitted.coef_.item() < 3 / 2
        assert scores.mean() == pytest.approx(events.mean(), rel=0.25)
    scores, events, ages = np.hstack(found["entry"])
    assert scores[ages >= 5].mean() == pytest.approx(events[ages >= 5].mean(), rel=0.25)


def from_transcript(model, home, spans, words, rows):
    write_rttm(home / "a.rttm", "a", spans)
    lines = [f"a {w.speaker} {w.start_ms / 1000} 0.3 {w.text}\n" for w in words]
    (home / "a.ctm").write_text("".join(lines))
    return model.predict(home / "a.rttm", "A", home / "a.ctm", mode="group", duration=rows / 5)


@pytest.mark.parametrize("rows", [12, 30, 70, 600])
def test_later_speakers_and_words_change_no_earlier_row(model, tmp_path, rows):
    spans, words = conversation(1, seconds=150, speakers="ABCDEF")
    whole = from_transcript(model, tmp_path, spans, words, 750)
    earlier = [span for span in spans if span.start_ms <= 200 * rows]
    cut = from_transcript(model, tmp_path, earlier, [w for w in words if w.row < rows], rows)
    assert_same_rows(cut, whole[:rows], atol=1e-5)


def test_it_matters_which_of_the_others_speaks_but_not_their_names(model, tmp_path):
    spans, words = conversation(2, speakers="ABCD")

    def named(names):
        new = dict(zip("ABCD", names, strict=True))
        renamed = ([x._replace(speaker=new[x.speaker]) for x in own] for own in (spans, words))
        return from_transcript(model, tmp_path, *renamed, 300)

    assert_same_rows(named("AZYX"), named("ABCD"), atol=1e-5)
    assert not np.allclose(named("ABBB").probs, named("ABCD").probs, atol=0.01)


@pytest.mark.parametrize(
    ("name", "rate", "codec"),
    [
        ("a call é.mp3", 44100, "libmp3lame"),
        ("a.m4a", 48000, "aac"),
        ("a:b.flac", 22050, "flac"),
        ("24-bit.WAV", 96000, "pcm_s24le"),
        ("mu-law.wav", 8000, "pcm_mulaw"),
    ],
)
def test_usual_media_give_the_same_activity(model, sound, tmp_path, name, rate, codec):
    expected = model.predict(saved(tmp_path / "plain.wav", sound), 1).now > 0.5
    now = model.predict(saved(tmp_path / name, sound, rate, codec), "CH1").now[: len(expected)]
    assert np.mean((now > 0.5) == expected) > 0.95


def test_a_title_that_is_not_utf8_changes_nothing(model, sound, tmp_path):
    plain = saved(tmp_path / "plain.wav", sound)
    tagged = tmp_path / "tagged.wav"
    assert b"Lavf" in plain.read_bytes()[:200]  # the encoder's own tag
    tagged.write_bytes(plain.read_bytes().replace(b"Lavf", "café".encode("latin-1"), 1))
    assert_same_rows(model.predict(tagged, 1), model.predict(plain, 1))


def test_video_in_an_unknown_format_leaves_the_sound(model, sound, tmp_path):
    with av.open(tmp_path / "a.mkv", "w") as container:
        video = container.add_stream("mpeg4", 5, width=32, height=32)
        audio = container.add_stream("pcm_f32le", 16000, layout="stereo")
        samples = av.AudioFrame.from_ndarray(np.ascontiguousarray(sound), "fltp", "stereo")
        samples.sample_rate, samples.pts = 16000, 0
        container.mux([*video.encode(av.VideoFrame(32, 32)), *video.encode(None)])
        container.mux([*audio.encode(samples), *audio.encode(None)])
    unknown = tmp_path / "unknown.mkv"
    unknown.write_bytes((tmp_path / "a.mkv").read_bytes().replace(b"V_MPEG4", b"V_OTHER"))
    assert (probe(tmp_path / "a.mkv").width, probe(unknown).width) == (32, 0)
    assert_same_rows(model.predict(unknown, 1), model.predict(tmp_path / "a.mkv", 1))


@pytest.mark.parametrize("decibels", [-38, 10])
def test_the_level_hardly_matters(model, sound, decibels):
    def heard(scale):
        return model.stream().push(*(sound * scale).clip(-1, 1)).now > 0.5

    assert np.mean(heard(10 ** (decibels / 20)) == heard(1)) > 0.95


def test_sound_that_starts_late_keeps_the_videos_clock(model, sound, tmp_path):
    with av.open(tmp_path / "late.mkv", "w") as container:
        video = container.add_stream("mpeg4", 5, width=32, height=32)
        audio = container.add_stream("pcm_f32le", 16000, layout="mono")
        for _ in range(10):
            container.mux(video.encode(av.VideoFrame(32, 32, "yuv420p")))
        frame = av.AudioFrame.from_ndarray(sound[1:, :64000].copy(), "flt", "mono")
        frame.sample_rate, frame.pts = 16000, 16000
        container.mux(audio.encode(frame))
    padded = saved(tmp_path / "padded.wav", np.pad(sound[1:, :64000], [(0, 0), (16000, 0)]))
    assert_same_rows(model.predict(tmp_path / "late.mkv"), model.predict(padded))


def test_other_channels_are_all_others_and_make_a_group(model, sound, tmp_path):
    three = saved(tmp_path / "three.wav", np.stack([sound[0] * 2, sound[1], sound[0] * 0]))
    two = saved(tmp_path / "two.wav", sound)
    assert_same_rows(model.predict(three, 1), model.predict(two, 1, mode="group"))
    assert not np.allclose(model.predict(three, 1).probs, model.predict(two, 1).probs, atol=0.01)
    assert model.predict(two, "none").now[:, 0].max() < 0.05


def test_silence_is_nobody(model, tmp_path):
    forecast = model.predict(saved(tmp_path / "silent.wav", np.zeros((2, 80000))), 0)
    assert forecast.now.max() < 0.05
    assert forecast.probs[-1, 0, 0] > 0.8


def test_every_output(model, cli, tmp_path):
    for name in ("a.csv", "a.json", "a.html"):
        cli("predict", CALL, "--wearer", "ch1", "--words", WORDS, "-o", tmp_path / name)
    np.testing.assert_allclose(
        read_forecast(tmp_path / "a.csv").probs, model.predict(CALL, 1, WORDS).probs, atol=1e-4
    )
    assert json.loads((tmp_path / "a.json").read_text())
    assert "terrace" in (tmp_path / "a.html").read_text()
    assert "wearer ch1, pair" in cli("predict", CALL, "--wearer", 1).out
    assert "synthesised" in cli("demo", "-o", tmp_path / "demo.html").out


RTTM = "SPEAKER {} 1 0 {} <NA> <NA> A <NA> <NA>\n"
BAD_FILES = {
    "missing.wav": (None, "No such file"),
    "empty.wav": ("", "empty"),
    "text.wav": ("hello " * 100, "not sound or video"),
    "empty.rttm": ("", "no speech"),
    "several.rttm": (RTTM.format("a", 1) + RTTM.format("b", 1), "--recording with one of a, b"),
    "negative.rttm": (RTTM.format("a", -1), "negative"),
    "endless.rttm": (RTTM.format("a", 1e12), "past the limit"),
    "brief.rttm": (RTTM.format("a", 0.1), "shorter than one row"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_gets_one_line_and_no_output(refused, tmp_path, name):
    content, cause = BAD_FILES[name]
    if content is not None:
        (tmp_path / name).write_text(content)
    message = refused("predict", tmp_path / name, "-o", tmp_path / "out/a.csv")
    assert name in message
    assert cause in message
    assert not (tmp_path / "out").exists()


def test_bad_sound_and_wrong_wearers_are_named(refused, sound, tmp_path):
    flac = saved(tmp_path / "a.flac", sound, codec="flac")
    assert "choose from ch0, ch1, or none" in refused("predict", flac)
    assert "the wearer 2 is not there" in refused("predict", flac, "--wearer", 2)
    assert "must end in" in refused("predict", flac, "--wearer", 1, "-o", tmp_path / "a.txt")
    (tmp_path / "a.ctm").write_text("a Bob 1 1 hello\n")
    assert "Bob is not one of" in refused(
        "predict", flac, "--wearer", 1, "--words", tmp_path / "a.ctm"
    )
    indexed_last = saved(tmp_path / "a.m4a", sound, codec="aac")
    indexed_last.write_bytes(indexed_last.read_bytes()[:50_000])
    assert "cut short" in refused("predict", indexed_last, "--wearer", 1)
    broken = sound.copy()
    broken[1, 40_000] = np.nan
    write_sound(tmp_path / "nan.wav", broken, 16000, "pcm_f32le")
    assert "2.50 s is NaN" in refused("predict", tmp_path / "nan.wav", "--wearer", 1)
