import base64
import csv
import io
import json
import re
from decimal import ROUND_HALF_UP, Decimal

import av
import numpy as np
import pytest

from floorcast.corpora.recording import Clip
from floorcast.errors import FloorcastError
from floorcast.formats.forecasts import write_forecast
from floorcast.formats.media import write_sound
from floorcast.report.excerpts import sound_excerpts, transcript
from floorcast.report.forecast_page import write_forecast_page
from floorcast.timeline.forecast import NO_ROWS, Forecast
from floorcast.timeline.rows import Word, cutoffs_s
from tests.factories import recording
from tests.report.contrast import RECORD_CANVAS_TEXT, faint_text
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
        container.metadata["title"] = "a private tag"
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


def test_a_cut_page_holds_no_later_sound_or_word_and_no_path(tmp_path, cli):
    media, words = beep(tmp_path / "a.flac", 5.0, seconds=9), tmp_path / "a.ctm"
    words.write_text("a ch0 4.0 1.0 before\na ch1 4.9 0.3 across\na ch1 6.0 0.3 after\n")
    page = tmp_path / "a.html"
    cli("predict", media, "--wearer", 0, "--words", words, "--duration", 5, "-o", page)
    assert onset_and_length_s(embedded(page)) == pytest.approx((0, 5), abs=0.002)  # no tone at all
    data = json.loads(re.search(r'id="data">(.*?)</script>', page.read_text())[1])
    assert [word[-1] for word in data["words"]] == ["before"]
    assert tmp_path.name not in page.read_text()


@pytest.mark.parametrize("sound", [True, False])
def test_a_cut_page_holds_no_later_picture_and_no_tag(tmp_path, sound):
    media = flash(tmp_path / "a.mkv", 1.2, sound=sound)
    write_forecast_page(tmp_path / "a.html", forecast(6), title="a", media=media)
    video = base64.b64decode(embedded(tmp_path / "a.html"))
    with av.open(io.BytesIO(video)) as container:
        greys = [frame.to_ndarray(format="gray").max() for frame in container.decode(video=0)]
        assert container.duration / av.time_base == pytest.approx(1.2, abs=0.07)
    assert (len(greys), max(greys)) == (24, 0)
    assert b"a private tag" in media.read_bytes()
    assert b"a private tag" not in video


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


def open_talk(page, folder, address="#t=60"):
    """Two minutes in which Ann, the wearer, says four words a second."""
    words = [Word("Ann", f"word{n}", 250 * n, 250 * n + 200) for n in range(480)]
    shown = forecast(600, enter=np.full(600, 0.3))
    write_forecast_page(folder / "a.html", shown, title="a", words=words, wearer={"Ann"})
    page.add_init_script(RECORD_CANVAS_TEXT)
    page.goto((folder / "a.html").as_uri() + address)


def drawn(page, pattern):
    """Where on the lanes each such text is."""
    texts = page.evaluate("drawn.map(({ text, x }) => [text, x])")
    return {text: x for text, x in texts if re.fullmatch(pattern, text)}


def touch(page, *fingers):
    """Each finger moves along the lanes, from one x to another."""
    session = page.context.new_cdp_session(page)
    session.send("Emulation.setTouchEmulationEnabled", {"enabled": True, "maxTouchPoints": 2})
    y = page.locator("#lanes").bounding_box()["y"] + 50
    for step, xs in enumerate(np.linspace(*zip(*fingers, strict=True), 6).tolist()):
        points = [{"x": x, "y": y, "id": finger} for finger, x in enumerate(xs)]
        kind = "touchMove" if step else "touchStart"
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.evaluate("new Promise(requestAnimationFrame)")


@pytest.mark.browser
def test_the_page_shows_the_tables_numbers(page, tmp_path):
    rng = np.random.default_rng(0)
    enter = np.append([0.285, 0.125], rng.random(10)).astype(np.float32)
    shown = Forecast(cutoffs_s(12), rng.random((12, 2)), rng.dirichlet([9] * 3, (12, 10)), enter)
    write_forecast(tmp_path / "a.csv", shown)
    write_forecast_page(tmp_path / "a.html", shown, title="a")
    page.goto((tmp_path / "a.html").as_uri())
    for row in csv.DictReader((tmp_path / "a.csv").read_text().splitlines()):
        page.keyboard.press("ArrowRight")
        cells = [cell for name, cell in row.items() if re.match(r"wearer_\d|enter", name)]
        entry, *wearer = (int((100 * Decimal(c)).quantize(1, ROUND_HALF_UP)) for c in cells)
        assert page.inner_text("#entry output") == f"{entry}%"
        expected = [str(percent) if percent >= 12 else "" for percent in wearer]
        assert page.locator(".stack .wearer").all_inner_texts() == expected


@pytest.mark.browser
def test_the_page_names_the_wearer(page, tmp_path):
    open_talk(page, tmp_path)
    assert "the wearer, Ann." in page.inner_text("main")
    assert drawn(page, "Ann")


@pytest.mark.browser
def test_a_swipe_moves_the_view_a_pinch_zooms_and_only_a_tap_seeks(page, tmp_path):
    def place_and_second():
        ticks = drawn(page, r"\d:\d\d")
        return ticks["1:00"], ticks["1:01"] - ticks["1:00"]

    open_talk(page, tmp_path)
    place, second = place_and_second()
    touch(page, (700, 500))
    assert page.inner_text("#time") == "1:00.0"
    assert place_and_second() == pytest.approx((place - 200, second), abs=2)
    touch(page, (550, 500), (650, 700))
    assert page.inner_text("#time") == "1:00.0"
    place, wider = place_and_second()
    assert wider == pytest.approx(2 * second, abs=3)
    x = page.locator("#lanes").bounding_box()["x"] + place + wider
    touch(page, (x, x + 1))
    assert page.inner_text("#time") == "1:01.0"
    page.get_by_label("Zoom out").click()
    assert place_and_second()[1] == pytest.approx(second, abs=2)


@pytest.mark.browser
def test_the_keys_work_after_a_change_of_speed(page, tmp_path):
    open_talk(page, tmp_path)
    page.focus("#speed")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowRight")
    assert (page.input_value("#speed"), page.inner_text("#time")) == ("1.5", "1:00.2")
    page.keyboard.press("Space")
    assert page.get_attribute("#play", "aria-label") == "Pause"


@pytest.mark.browser
def test_words_that_do_not_fit_leave_a_sign(page, tmp_path):
    open_talk(page, tmp_path)
    page.keyboard.press("+")  # so that they fit in any font
    assert not drawn(page, "…")
    assert "Zoom in" not in page.inner_text("main")
    for _ in range(5):
        page.keyboard.press("-")
    assert drawn(page, "…")
    left_out = int(re.search(r"Zoom in .*\((\d+)\)", page.inner_text("main"))[1])
    assert left_out + len(drawn(page, r"word\d+")) == 480


@pytest.mark.browser
def test_an_address_may_give_the_time_as_the_page_shows_it(page, tmp_path):
    from playwright.sync_api import expect

    open_talk(page, tmp_path, "#t=1:10")
    assert page.inner_text("#time") == "1:10.0"
    times = {"0:01:11.4": "1:11.4", "1m12s": "1:12.0", "73,80": "1:13.0", "1%3A14": "1:14.0"}
    for given, shown in (times | {"soon": "1:14.0", "999": "2:00.0"}).items():
        page.evaluate(f"location.hash = 't={given}'")
        expect(page.locator("#time")).to_have_text(shown)


@pytest.mark.browser
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_enough_contrast(page, tmp_path, scheme):
    page.emulate_media(color_scheme=scheme)
    open_talk(page, tmp_path, "#t=2.2")
    assert faint_text(page) == []
