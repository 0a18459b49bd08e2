import base64
import io
import re

import av
import numpy as np
import pytest

from floorcast.corpora.recording import Clip
from floorcast.errors import FloorcastError
from floorcast.formats.media import write_sound
from floorcast.report.excerpts import sound_excerpts, transcript
from floorcast.report.forecast_page import write_forecast_page
from floorcast.timeline.forecast import NO_ROWS, Forecast
from floorcast.timeline.rows import Word, cutoffs_s
from tests.factories import recording
from tests.report.runs import MARKUP


def forecast(rows=30, **changes):
    """Others speak for 2 s, then a pause of 0.6 s, then the wearer. `enter` is the row over 50."""
    row = np.arange(rows)
    probs = np.tile([0.2, 0.6, 0.2], (rows, 10, 1))
    probs[10:, 9] = [0.0, 0.2, 0.8]
    fields = {
        "now": np.stack([row >= 13, row < 10], axis=1).astype(float),
        "enter": row / 50,
        "yield_": np.full(rows, 0.4),
    }
    return Forecast(cutoffs_s(rows), probs=probs, **(fields | changes))


def beep(path, at_s, seconds=6, rate=44100, channels=2):
    """Silence but for a tone of 0.2 s in the last channel."""
    time_s = np.arange(seconds * rate) / rate
    samples = np.zeros((channels, len(time_s)), np.float32)
    samples[-1] = 0.5 * np.sin(2 * np.pi * 440 * time_s) * (abs(time_s - at_s - 0.1) < 0.1)
    write_sound(path, samples, rate, "flac")
    return path


def flash(path, at_s, seconds=3, sound=True):
    """A black video of odd size that turns white at `at_s`."""
    with av.open(path, "w") as container:
        video = container.add_stream("ffv1", rate=25, width=161, height=91)
        audio = container.add_stream("flac", rate=8000, layout="mono") if sound else None
        for index in range(seconds * 25):
            pixels = np.full((91, 161, 3), 255 * (index >= at_s * 25), np.uint8)
            container.mux(video.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(video.encode(None))
        if audio:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, seconds * 8000), "f"), "flt", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux([*audio.encode(silence), *audio.encode(None)])
    return path


def embedded(path):
    return re.search(r'id="media-bytes"[^>]*>([^<]*)<', path.read_text())[1]


def onset_and_length_s(text):
    with av.open(io.BytesIO(base64.b64decode(text))) as container:
        frames = list(container.decode(audio=0))
    samples, rate = np.concatenate([frame.to_ndarray()[0] for frame in frames]), frames[0].rate
    return np.argmax(abs(samples) > 0.05) / rate, len(samples) / rate


@pytest.mark.parametrize(("rate", "channels"), [(8000, 1), (44100, 2), (48000, 6)])
def test_embedded_sound_keeps_its_timing(tmp_path, rate, channels):
    media = beep(tmp_path / "a.flac", 4.0, rate=rate, channels=channels)
    write_forecast_page(tmp_path / "a.html", forecast(), title="a", media=media)
    assert onset_and_length_s(embedded(tmp_path / "a.html")) == pytest.approx((4, 6), abs=0.02)


@pytest.mark.parametrize("sound", [True, False])
def test_embedded_video_keeps_its_timing(tmp_path, sound):
    media = flash(tmp_path / "a.mkv", 2.0, sound=sound)
    write_forecast_page(tmp_path / "a.html", forecast(15), title="a", media=media)
    with av.open(io.BytesIO(base64.b64decode(embedded(tmp_path / "a.html")))) as container:
        white = [
            f.time for f in container.decode(video=0) if f.to_ndarray(format="gray").min() > 99
        ]
    assert (white[0], white[-1]) == pytest.approx((2, 2.95), abs=0.051)


def test_unreadable_media_leave_no_page(tmp_path):
    (tmp_path / "a.wav").write_text("not sound")
    with pytest.raises(FloorcastError, match=r"a\.wav"):
        write_forecast_page(tmp_path / "a.html", forecast(), title="a", media=tmp_path / "a.wav")
    assert [path.name for path in tmp_path.iterdir()] == ["a.wav"]


def test_a_forecast_without_rows_says_so(tmp_path):
    write_forecast_page(tmp_path / "a.html", NO_ROWS, title="a")
    assert "no forecast" in (tmp_path / "a.html").read_text()


def test_an_excerpt_runs_across_clips_and_is_absent_where_sound_is(tmp_path):
    files = [beep(tmp_path / "0.flac", 1.0), beep(tmp_path / "1.flac", 0.5), tmp_path / "gone.flac"]
    clips = [Clip(30 * index, 30, str(file)) for index, file in enumerate(files)]
    talk = recording("talk", "select", 0, 18, clips=clips)
    early, across, gone = sound_excerpts(talk, [(-1, 2), (5, 8), (13, 15)])
    assert onset_and_length_s(early.partition(",")[2]) == pytest.approx((1, 2), abs=0.02)
    assert onset_and_length_s(across.partition(",")[2]) == pytest.approx((1.5, 3), abs=0.02)
    assert gone is None


def test_a_transcript_groups_words_by_turn():
    said = [("A", "early"), ("A", "are"), ("A", "you"), ("B", "yes"), ("B", "late")]
    words = [Word(*word, 1000 * index, 1000 * index + 900) for index, word in enumerate(said)]
    talk = recording("talk", "select", 0, words=words)
    assert transcript(talk, 1, 4) == [("A", "are you"), ("B", "yes")]


@pytest.mark.browser
@pytest.mark.parametrize("sound", [True, False])
def test_keys_move_the_cursor_and_the_forecast_follows(page, tmp_path, sound):
    from playwright.sync_api import expect

    media = beep(tmp_path / "a.flac", 1.0) if sound else None
    write_forecast_page(tmp_path / "a.html", forecast(), title="a", media=media)
    page.goto((tmp_path / "a.html").as_uri() + "#t=2")
    expect(page.locator("#entry output")).to_have_text("18%")
    expect(page.locator("#entry .state")).to_have_text("not now")
    expect(page.locator(".stack .wearer").last).to_have_text("60")

    page.keyboard.press("ArrowRight")
    expect(page.locator("#entry output")).to_have_text("20%")
    expect(page.locator("#entry .state")).to_have_text("pause")
    expect(page.locator(".stack .others").last).to_have_text("80")

    for key, time in [("Home", "0:00.0"), ("n", "0:02.2"), ("End", "0:06.0")]:
        page.keyboard.press(key)
        expect(page.locator("#time")).to_have_text(time)
    page.keyboard.press("Shift+ArrowLeft")
    expect(page.locator("#time")).to_have_text("0:01.0")
    page.keyboard.press("Space")
    expect(page.locator("#time")).to_have_text(re.compile(r"0:0[2-6]"))


@pytest.mark.browser
def test_users_text_stays_text_and_fits_a_phone(page, tmp_path):
    words = [Word(MARKUP, MARKUP, 100, 400)]
    write_forecast_page(tmp_path / "a.html", forecast(), title=MARKUP, note=MARKUP, words=words)
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto((tmp_path / "a.html").as_uri() + "#t=2")
    assert page.inner_text("h1") == MARKUP
    assert MARKUP in page.inner_text("main")
    assert page.locator("img").count() == 0
    assert page.inner_text("#entry output") == "18%"
    assert page.evaluate("document.documentElement.scrollWidth") == 340


@pytest.mark.browser
def test_a_video_shows_each_visible_face(page, tmp_path):
    from playwright.sync_api import expect

    extras = {
        "speakers.boxes": np.tile([[0.5, 0.25, 0.75, 1.0], [0.1, 0.1, 0.3, 0.3]], (15, 1, 1)),
        "speakers.speaking": np.tile([0.8, 0.2], (15, 1)),
        "speakers.visible": np.arange(15)[:, None] < [15, 5],
    }
    unperceived = {"now": np.full((15, 2), np.nan), "enter": None, "yield_": None}
    shown = forecast(15, extras=extras, **unperceived)
    write_forecast_page(tmp_path / "a.html", shown, title="a", media=flash(tmp_path / "a.mkv", 1))
    page.goto((tmp_path / "a.html").as_uri() + "#t=1")
    expect(page.locator(".face")).to_have_text(["80%", "20%"])
    page.keyboard.press("ArrowRight")
    expect(page.locator(".face")).to_have_text(["80%"])
    expect(page.locator("video")).to_have_js_property("videoWidth", 160)
    face, video = (page.locator(name).bounding_box() for name in (".face", "video"))
    assert (face["x"] - video["x"]) / video["width"] == pytest.approx(0.5, abs=0.01)
    assert face["height"] / video["height"] == pytest.approx(0.75, abs=0.01)
    assert page.locator(".score").count() == 0
