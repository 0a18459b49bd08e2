import json
import re

import numpy as np
import pytest

from floorcast.errors import FloorcastError
from floorcast.store.prepare import prepare
from floorcast.store.store import Store
from floorcast.studies.easycom.join import require_label_check
from floorcast.training.extract import extract
from tests.factories import small_store
from tests.studies.easycom import files
from tests.trees import snapshot


def release(corpus, folder, winner=files.wearer_wins, **rule):
    rows = {n: files.speakers_by_row(corpus, n, **rule) for n in files.NUMBERS}
    classes = {n: np.array(list(map(winner, speakers))) for n, speakers in rows.items()}
    return files.write_released(folder, classes), classes


def test_sidecars_wait_for_the_check(rendered, tmp_path, cli):
    with pytest.raises(FloorcastError, match="prepare egospeak"):
        require_label_check(prepare("easycom", rendered, tmp_path / "store"))
    source, _ = release(rendered, tmp_path / "released")
    assert "check passed" in cli("prepare", "egospeak", source, "-o", tmp_path / "store").out
    require_label_check(Store(tmp_path / "store"))
    require_label_check(small_store(tmp_path / "other", seconds=5))


@pytest.mark.parametrize("number", [2, 12])
def test_one_wrong_label_fails_it_and_stays_the_dense_target(rendered, tmp_path, refused, number):
    _, classes = release(rendered, tmp_path / "released")
    classes[number][17] = (classes[number][17] + 1) % 3
    prepare("egospeak", files.write_released(tmp_path / "released", classes), tmp_path / "store")
    store = prepare("easycom", rendered, tmp_path / "store")
    assert store.facts["label_check"]["rows"] == {f"Session_{number}": [17]}
    line = refused("extract", store.path, "sidecar")
    assert f"Session_{number} row 17" in line
    assert "No simple cause" in line
    recording = Store(store.path, sealed=False).recording(f"Session_{number}")
    assert recording.labels(*recording.views).classes.tolist() == classes[number].tolist()


CAUSES = {
    "--offset=-1": {"offset": -1},
    "--offset=4": {"offset": 4},
    "--end-frame=included": {"end_included": True},
    "--overlap=others": {"winner": lambda ids: 2 if set(ids) - {2} else len(ids[:1])},
    "--overlap=last": {"winner": lambda ids: files.wearer_wins(ids[-1:])},
}


@pytest.mark.parametrize("option", CAUSES)
def test_a_simple_cause_is_named_chosen_and_recorded(corpus, tmp_path, cli, option):
    spans = [(4, 2, 14), (2, 6, 30), (6, 22, 36)]  # overlaps in both orders
    keys = ("Participant_ID", "Start_Frame", "End_Frame")
    said = [dict(zip(keys, span, strict=True)) for span in spans]
    files.clip_files(corpus, "Speech_Transcriptions", 7)[0].write_text(json.dumps(said))
    source, _ = release(corpus, tmp_path / "released", **CAUSES[option])
    prepare("egospeak", source, tmp_path / "store")
    command = ("prepare", "easycom", corpus, "-o", tmp_path / "store")
    assert re.search(f"check failed.*prepare again with {option}$", cli(*command).out, re.MULTILINE)
    assert "check passed" in cli(*command, option).out
    store = prepare("egospeak", source, tmp_path / "store")
    require_label_check(store)
    assert f"Transcripts were read with {option}." in store.facts["caveats"]


def test_arrays_that_keep_gaps_join_once_that_is_chosen(rendered, tmp_path, cli, refused):
    source, classes = release(rendered, tmp_path / "released", keep_gaps=True)
    path = prepare("easycom", rendered, tmp_path / "store").path
    before = snapshot(path)
    assert refused("prepare", "egospeak", source, "-o", path).endswith("--gaps=kept")
    assert snapshot(path) == before
    cli("prepare", "egospeak", source, "-o", path, "--gaps=kept")
    store = Store(path, sealed=False)
    require_label_check(store)
    recording = store.recording("Session_8")
    gap = next(clip for clip in recording.clips if clip.video is None)
    rows = range(gap.first_row, gap.first_row + gap.rows)
    assert rows in recording.stretches
    assert set(rows) <= set(recording.censored_rows)
    extract(path, "logmel")
    assert len(store.arrays("logmel", "Session_1")["values"]) == len(classes[1])


def test_a_row_more_at_the_end_is_a_cause_too(rendered, tmp_path):
    _, classes = release(rendered, tmp_path / "released")
    classes[4] = classes[4][:-1]
    prepare("easycom", rendered, tmp_path / "store")
    source = files.write_released(tmp_path / "released", classes)
    store = prepare("egospeak", source, tmp_path / "store")
    assert store.facts["label_check"]["message"].endswith("--length=released")
    store = prepare("egospeak", source, tmp_path / "store", {"length": "released"})
    require_label_check(store)
    assert sum(clip.rows for clip in store.recording("Session_4").clips) == len(classes[4])
