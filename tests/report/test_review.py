import dataclasses
import json
import re
import wave

import numpy as np
import pytest

from floorcast.annotations.plan import read_plan
from floorcast.annotations.table import Annotations
from floorcast.corpora.recording import Clip
from tests.annotations.labels import write_labels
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


def test_the_page_holds_no_label_and_no_markup_from_the_transcript(audit):
    html = (audit / "review.html").read_text()
    data = json.loads(re.search(r'id="data">(.*?)</script>', html)[1])
    fields = {name for item in data["items"] for name in item}
    assert fields == {"recording", "wearer", "time_s", "kind", "turns", "sound"}
    assert MARKUP in str([text for _, text in data["items"][0]["turns"]]).replace("\\'", "'")
    assert "<img" not in html
    assert "a model" not in html


@pytest.mark.browser
def test_a_review_survives_a_reload_and_is_read_back(audit, page, cli, tmp_path):
    from playwright.sync_api import expect

    keys = [item.label[0] for item in read_plan(audit).items]
    page.goto((audit / "review.html").as_uri())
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
    page.locator("#reviewer").press_sequentially('=Sunny, "Y"\n')
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(tmp_path / "verdicts.csv")
    assert "'=Sunny" in (tmp_path / "verdicts.csv").read_text()
    assert {row.author for row in Annotations(tmp_path / "verdicts.csv").history} == {'=Sunny, "Y"'}
    cli("audit", "read", audit, tmp_path / "verdicts.csv")
    (result,) = json.loads((audit / "results.json").read_text())
    assert [verdict[0] for verdict in result["verdicts"]] == [*keys[:2], "u", *keys[3:]]
    assert {kind["agreement"]["value"] for kind in result["kinds"].values()} == {1}
