import base64
import csv
import dataclasses
import io
import json
import re
import wave

import av
import numpy as np
import pytest

from floorcast.annotations.plan import read_plan
from floorcast.annotations.table import Annotation, Annotations, Moment, add_annotations
from floorcast.corpora.recording import Clip, Corpus, Recording, speaker_views
from floorcast.store.store import write_store
from floorcast.timeline.rows import Span, Word
from tests.annotations.labels import write_labels
from tests.report.contrast import RECORD_CANVAS_TEXT, faint_text
from tests.report.runs import MARKUP, make_store


@pytest.fixture
def audit(tmp_path, cli):
    with wave.open(str(tmp_path / "talk.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes((3000 * np.sin(np.arange(180 * 8000) / 4)).astype("<i2").tobytes())

    def change(talk):
        words = [word._replace(text=word.text.replace("well", MARKUP)) for word in talk.words]
        clips = [Clip(0, talk.rows, str(tmp_path / "talk.wav"))]
        return dataclasses.replace(talk, words=words, clips=clips)

    store = make_store(tmp_path / "store", change=change, select=1)
    labels = write_labels(tmp_path / "labels.csv", store, "model")
    cli("audit", "draw", labels, "--store", store.path, "--size", 8, "-o", tmp_path / "audit")
    return tmp_path / "audit"


def items_of(audit):
    html = (audit / "review.html").read_text()
    return json.loads(re.search(r'id="data">(.*?)</script>', html)[1])["items"]


def start(page, audit, name="Ann"):
    page.goto((audit / "review.html").as_uri())
    page.locator("#reviewer").press_sequentially(f"{name}\n")
    return page


def saved(page):
    with page.expect_download() as download:
        page.keyboard.press("s")
    rows = csv.DictReader(download.value.path().read_text().splitlines())
    return [(row["author"], row["label"]) for row in rows]


def test_the_page_holds_no_label_and_no_markup_from_the_transcript(audit):
    html = (audit / "review.html").read_text()
    fields = {name for item in items_of(audit) for name in item}
    assert fields == {"recording", "wearer", "time_s", "kind", "turns", "sound"}
    assert MARKUP in str([text for _, text in items_of(audit)[0]["turns"]]).replace("\\'", "'")
    assert "<img" not in html
    assert "a model" not in html


def test_the_page_holds_no_sound_past_each_passage_and_no_path(audit, tmp_path):
    assert tmp_path.name not in (audit / "review.html").read_text()
    for item in items_of(audit):
        with av.open(io.BytesIO(base64.b64decode(item["sound"].partition(",")[2]))) as sound:
            seconds = sum(frame.samples / frame.rate for frame in sound.decode(audio=0))
        expected = min(item["time_s"], 15) + 2 * (item["kind"] == "yield")
        assert seconds == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("people", ["AB", "BA", "ABC", "CAB"])
@pytest.mark.parametrize(
    ("kind", "time_s", "reply_s"),
    [("entry", 3.2, 4), ("entry", 2.6, 4), ("entry", 3.0, 3), ("yield", 2.0, 2), ("yield", 2.4, 2)],
)
def test_a_label_with_no_wearer_is_shown_from_the_side_it_is_about(
    tmp_path, cli, people, kind, time_s, reply_s
):
    words = [Word(people[0], "question", 0, 3000), Word(people[1], "reply", reply_s * 1000, 6000)]
    spans = [Span(word.speaker, *word[2:]) for word in words]
    talk = Recording("talk", "select", 50, speaker_views(people), spans, words=words)
    store = write_store(tmp_path / "store", Corpus("made-up", [talk], {}))
    moment = Moment("talk", (), kind, round(time_s * 1000))
    add_annotations(tmp_path / "labels.csv", [Annotation(moment, "yes", "person", "Ann")])
    cli("audit", "draw", tmp_path / "labels.csv", "--store", store.path, "-o", tmp_path / "audit")
    (item,) = items_of(tmp_path / "audit")
    asker = "Wearer" if kind == "yield" else f"Speaker {people[0]}"
    assert (item["turns"][0], item["wearer"]) == ([asker, "question"], "")


@pytest.mark.browser
def test_a_review_survives_a_reload_and_is_read_back(audit, page, cli, tmp_path):
    from playwright.sync_api import expect

    keys = [item.label[0] for item in read_plan(audit).items]
    start(page, audit, '=Sunny, "Y"')
    expect(page.locator("#turns")).to_contain_text(MARKUP)
    page.keyboard.press("p")
    expect(page.locator("#sound")).to_have_js_property("paused", False)
    for key in [keys[0], "u", "ArrowLeft", keys[1], "ArrowRight", keys[3]]:
        page.keyboard.press(key)
    page.reload()
    expect(page.locator("#count")).to_have_text("3 of 8 answered")
    expect(page.locator("#place")).to_contain_text("Item 5")
    for key in [*keys[4:], "u"]:  # the last goes to the item that was skipped
        page.keyboard.press(key)
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(tmp_path / "verdicts.csv")
    assert "'=Sunny" in (tmp_path / "verdicts.csv").read_text()
    assert {row.author for row in Annotations(tmp_path / "verdicts.csv").history} == {'=Sunny, "Y"'}
    cli("audit", "read", audit, tmp_path / "verdicts.csv")
    (result,) = json.loads((audit / "results.json").read_text())
    assert [verdict[0] for verdict in result["verdicts"]] == [*keys[:2], "u", *keys[3:]]
    assert {kind["agreement"]["value"] for kind in result["kinds"].values()} == {1}


@pytest.mark.browser
def test_two_tabs_keep_each_others_answers(audit, page):
    from playwright.sync_api import expect

    other = start(start(page, audit).context.new_page(), audit)
    page.keyboard.press("y")
    for key in ["ArrowRight", "ArrowRight", "n"]:
        other.keyboard.press(key)
    expect(page.locator("#count")).to_have_text("2 of 8 answered")
    page.keyboard.press("u")
    expect(other.locator("#count")).to_have_text("3 of 8 answered")
    assert saved(page) == saved(other) == [("Ann", "yes"), ("Ann", "unsure"), ("Ann", "no")]


@pytest.mark.browser
def test_each_reviewer_has_only_their_own_answers(audit, page):
    start(page, audit).keyboard.type("yy")
    other = start(page.context.new_page(), audit, "Bo")
    other.keyboard.press("n")
    assert saved(other) == [("Bo", "no")]
    other.get_by_text("Change reviewer").click()
    other.keyboard.type(" ANN \nu")
    assert saved(other) == [("ANN", "yes"), ("ANN", "yes"), ("ANN", "unsure")]


@pytest.mark.browser
def test_the_keys_work_after_a_click_on_the_player(audit, page):
    start(page, audit)
    for count, x in enumerate([25, 300], 1):  # its button, then its timeline
        page.wait_for_function("document.getElementById('sound').readyState > 2")
        page.click("#sound", position={"x": x, "y": 27})
        page.keyboard.press("y")
        assert page.inner_text("#count") == f"{count} of 8 answered"


@pytest.mark.browser
def test_one_press_answers_one_item(audit, page):
    start(page, audit).dblclick("[data-verdict=yes]")
    page.keyboard.press("Space")
    assert page.inner_text("#count") == "1 of 8 answered"
    page.focus("[data-verdict=no]")
    for _ in range(3):
        page.keyboard.down("Enter")
    assert page.inner_text("#count") == "2 of 8 answered"


@pytest.mark.browser
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_enough_contrast(audit, page, scheme):
    page.emulate_media(color_scheme=scheme)
    page.add_init_script(RECORD_CANVAS_TEXT)
    page.goto((audit / "review.html").as_uri())
    assert faint_text(page) == []
    assert faint_text(start(page, audit)) == []
