import json
import shutil

import numpy as np
import pytest

from floorcast.corpora.playback import play
from floorcast.corpora.render import Options, render
from floorcast.store.ledger import declare_look, looks
from floorcast.store.prepare import prepare
from floorcast.store.store import Store
from floorcast.studies.easycom.sessions import SESSIONS
from floorcast.training.extract import extract
from tests.studies.easycom import files
from tests.trees import snapshot


def opened(path):
    return Store(path, sealed=False)


def test_the_published_inventory_adds_up():
    assert sum(len(session.minutes) for session in SESSIONS) == 323
    assert sum(session.frames for session in SESSIONS) == 381_828
    assert sum(session.frames // 4 - 10 for session in SESSIONS[:3]) == 23_018
    assert all(-(-session.frames // 1200) == len(session.minutes) for session in SESSIONS)


def test_sessions_have_their_splits_stretches_and_speech(rendered, tmp_path, cli):
    cli("prepare", "easycom", rendered, "-o", tmp_path / "store")
    store = opened(tmp_path / "store")
    assert store.names("test") == ["Session_1", "Session_2", "Session_3"]
    assert (store.names("select"), store.names("calibration")) == (["Session_12"], ["Session_4"])
    assert store.facts["synthetic"]
    gaps = 0
    for number in files.NUMBERS:
        recording = store.recording(f"Session_{number}")
        labels, speakers = (
            recording.labels(*recording.views),
            files.speakers_by_row(rendered, number),
        )
        assert labels.wearer.tolist() == [2 in ids for ids in speakers]
        assert labels.others.tolist() == [bool(set(ids) - {2}) for ids in speakers]
        minutes = [minute for minute, _ in files.frames_of(rendered, number)]
        after_gap = [10 * i for i in range(1, len(minutes)) if minutes[i] > minutes[i - 1] + 1]
        assert recording.stretch_starts == (0, *after_gap)
        gaps += len(after_gap)
    assert gaps


def test_text_and_targets_of_speech_survive_any_encoding(corpus, tmp_path):
    first, second, *rest = files.clip_files(corpus, "Speech_Transcriptions", 5)
    said = {"Participant_ID": 4, "Start_Frame": 3, "End_Frame": 20}
    said |= {"Transcription": "[L] It\u2019s a *café* -", "Target_of_Speech": ["Group", 2]}
    first.write_text(json.dumps([said], ensure_ascii=False), "cp1252")
    second.write_text(
        json.dumps([said | {"Target_of_Speech": "None"}], ensure_ascii=False), "utf-8-sig"
    )
    for path in rest:
        path.write_text("[]")
    recording = prepare("easycom", corpus, tmp_path / "store").recording("Session_5")
    assert recording.speech == [("4", 150, 1000), ("4", 2150, 3000)]
    assert recording.arrays["speech_text"].tolist() == [said["Transcription"]] * 2
    assert [np.flatnonzero(row).tolist() for row in recording.arrays["speech_targets"]] == [
        [0, 2],
        [],
    ]
    assert [(w.text, w.end_ms) for w in recording.words[:3]] == [
        (text, 1000) for text in ("It\u2019s", "a", "café")
    ]


def set_boxes(corpus, folder, first_frame, corners):
    """In every clip, ID 4 has these boxes in its first frames."""
    for path in (corpus / "Main" / folder).rglob("*.json"):
        people = [dict(zip(["x1", "y1", "x2", "y2"], box, strict=True)) for box in corners]
        frames = [
            {"Frame_Number": first_frame + index, "Participants": [{"Participant_ID": 4, **box}]}
            for index, box in enumerate(people)
        ]
        path.write_text(json.dumps(frames))


@pytest.mark.parametrize("head_base", [0, 1])
def test_boxes_are_placed_by_frame_base_and_by_the_origin_that_they_show(
    corpus, tmp_path, head_base
):
    banner = prepare("easycom", corpus, tmp_path / "store").recording("Session_5").clips[0].banner
    set_boxes(corpus, "Face_Bounding_Boxes", 1, [(48 + banner, 9, 64 + banner, 18)])
    set_boxes(corpus, "Head_Bounding_Boxes", head_base, [(0, 0, 16, 18)] + [(16, 0, 32, 18)] * 39)
    for last in (corpus / "Main" / "Head_Bounding_Boxes").iterdir():
        max(last.iterdir()).write_text("[]")
    store = prepare("easycom", corpus, tmp_path / "store")
    assert store.facts["box_origins"] == {"face": "video", "head": "camera"}
    arrays = store.recording("Session_5").arrays
    assert arrays["box_ids"].tolist() == [4]
    np.testing.assert_allclose(arrays["face_boxes"][[0, 40], 0], [[0.75, 0.25, 1, 0.5]] * 2)
    assert np.isnan(arrays["face_boxes"][1:40]).all()
    np.testing.assert_allclose(arrays["head_boxes"][[0, 39], 0, 0], [0, 0.25])


def test_an_unclear_box_origin_is_said_or_asked_for(corpus, tmp_path, cli, refused):
    command = ("prepare", "easycom", corpus, "-o", tmp_path / "store")
    set_boxes(corpus, "Face_Bounding_Boxes", 1, [(20, 9, 30, 18)])
    assert "No face box shows whether x counts the banner" in cli(*command).out
    set_boxes(corpus, "Face_Bounding_Boxes", 1, [(0, 9, 30, 18), (50, 9, 80, 18)])
    assert "--face-origin" in refused(*command)
    cli(*command, "--face-origin", "camera")
    boxes = opened(tmp_path / "store").recording("Session_5").arrays["face_boxes"]
    assert np.nanmax(boxes[0, :, 2]) == pytest.approx(30 / 64)


def test_a_clip_at_the_true_resolution_plays_without_its_banner(corpus, tmp_path):
    render(tmp_path / "true", Options(sessions=[5], seconds=5, height=1080))
    for folder in (corpus / "Main").glob("*/Session_5"):
        shutil.rmtree(folder)
        shutil.move(tmp_path / "true" / folder.relative_to(corpus), folder)
    recording = prepare("easycom", corpus, tmp_path / "store").recording("Session_5")
    assert 203 <= recording.clips[0].banner <= 283
    media = next(play(recording, recording.stretches[0], "array", True, 2))
    assert media.sound.shape == (6, 6400)
    assert media.pictures[-1].rgb().shape == (1080, 1920, 3)


def test_a_last_row_that_speech_cannot_reach_is_censored(corpus, tmp_path):
    for end, censored in [(40, (9, 19, 29)), (41, ())]:
        said = {"Participant_ID": 4, "Start_Frame": 30, "End_Frame": end}
        files.clip_files(corpus, "Speech_Transcriptions", 5)[0].write_text(json.dumps([said]))
        store = prepare("easycom", corpus, tmp_path / "store")
        assert store.recording("Session_6").censored_rows == censored


def test_released_arrays_alone_say_what_they_cannot_show(tmp_path, cli):
    classes = files.random_classes(610)
    for labels in classes.values():
        labels[299::300] = 0
    source = files.write_released(tmp_path / "EasyCom", classes)
    assert "gaps are unknown" in cli("prepare", "egospeak", source, "-o", tmp_path / "store").out
    store = Store(tmp_path / "store")
    recording = store.recording("Session_7")
    assert recording.labels(*recording.views).classes.tolist() == classes[7].tolist()
    assert recording.censored_rows == (299, 599)
    values = store.arrays("egospeak-audio", "Session_7")["values"]
    assert isinstance(values, np.memmap)
    np.testing.assert_array_equal(values, np.load(source / "audio_wav2vec2" / "Session_7.npy"))


def test_either_order_gives_the_same_store(rendered, tmp_path):
    for name, order in [("a", ["easycom", "egospeak"]), ("b", ["egospeak", "easycom"])]:
        for kind in order:
            prepare(kind, rendered, tmp_path / name)
    assert (tmp_path / "a/store.json").read_bytes() == (tmp_path / "b/store.json").read_bytes()
    assert opened(tmp_path / "b").arrays("egospeak-rgb", "Session_1")["values"].shape[1] == 2048


def test_features_and_looks_outlive_a_join_and_a_move_but_not_other_media(corpus, tmp_path):
    path = tmp_path / "store"
    declare_look(prepare("easycom", corpus, path), "the first study")
    feature = Store(path).feature(extract(path, "logmel"))
    prepare("egospeak", corpus, path, {"offset": 1})
    moved = corpus.rename(tmp_path / "moved")
    sound = files.clip_files(moved, "Glasses_Microphone_Array_Audio", 6)[0]
    files.write_wav(sound, 2)
    store = prepare("easycom", moved, path)
    kept = [n for n in store.names("train") if store.feature_folder("logmel", feature, n).is_dir()]
    assert set(store.names("train")) - set(kept) == {"Session_6"}
    assert [look.what for look in looks(store)] == ["the first study"]
    assert store.facts["options"] == {"offset": 1}


def pointer(path):
    path.write_text(files.LFS_POINTER)


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def resave(change):
    return lambda path: np.save(path, change(np.load(path)))


def with_nan(array):
    array[3, 1] = np.nan
    return array


DAMAGE = [
    ("Main/Video_Compressed", pointer, "LFS"),
    ("Main/Speech_Transcriptions", pointer, "LFS"),
    ("Main/Head_Bounding_Boxes", lambda path: path.unlink(), "missing"),
    ("Main/Video_Compressed", cut_short, "cut short"),
    ("Main/Glasses_Microphone_Array_Audio", cut_short, "cut short"),
    ("Main/Glasses_Microphone_Array_Audio", lambda path: files.write_wav(path, 2, 2), "2 channels"),
    ("Main/Glasses_Microphone_Array_Audio", lambda path: files.write_wav(path, 1.8), "36 frames"),
    ("Main/Speech_Transcriptions", lambda path: path.write_text("[{"), "not JSON"),
    ("Main/Speech_Transcriptions", lambda path: path.write_text("{}"), "list"),
    ("Main/Speech_Transcriptions", lambda path: path.write_text("[{}]"), "Participant_ID"),
    ("Main/Head_Bounding_Boxes", lambda path: path.write_text('[{"Frame": 1}]'), "Frame_Number"),
    ("EasyCom/audio_wav2vec2", pointer, "LFS"),
    ("EasyCom/audio_wav2vec2", lambda path: path.unlink(), "missing"),
    ("EasyCom/audio_wav2vec2", cut_short, "not a whole"),
    ("EasyCom/audio_wav2vec2", resave(lambda array: array[:-1]), "rows"),
    ("EasyCom/audio_wav2vec2", resave(lambda array: array[:, :-1]), "wide"),
    ("EasyCom/audio_wav2vec2", resave(lambda array: array.astype(object)), "numbers"),
    ("EasyCom/rgb_kinetics_resnet50", resave(with_nan), "row 3 is NaN"),
    ("EasyCom/target_perframe", resave(with_nan), "one-hot"),
]


def test_damage_is_named_and_leaves_the_store_as_it_was(corpus, tmp_path, refused):
    store = prepare("egospeak", corpus, tmp_path / "store").path
    before = snapshot(store)
    for folder, damage, cause in DAMAGE:
        place = next((corpus / folder).glob("Session_11*"))
        path = min(place.iterdir()) if place.is_dir() else place
        whole = path.read_bytes()
        damage(path)
        kind = "easycom" if folder.startswith("Main") else "egospeak"
        line = refused("prepare", kind, corpus, "-o", store)
        assert cause in line
        assert str(path) in line
        assert snapshot(store) == before
        path.write_bytes(whole)


def test_a_missing_session_makes_no_store(corpus, tmp_path, refused):
    shutil.rmtree(corpus / "Main" / "Video_Compressed" / "Session_9")
    assert "Session_9 is missing" in refused("prepare", "easycom", corpus, "-o", tmp_path / "store")
    assert not (tmp_path / "store").exists()


def test_a_published_clip_lost_from_every_folder_is_not_taken_for_a_gap(corpus, tmp_path, refused):
    (corpus / "Main" / "synthetic.json").unlink()
    for session in SESSIONS:
        for folder in (corpus / "Main").glob(f"*/{session.name}"):
            ending = min(folder.iterdir()).suffix
            shutil.rmtree(folder)
            folder.mkdir()
            for minute in session.minutes - ({20} if session.number == 6 else set()):
                (folder / f"{minute:02}-00-288{ending}").touch()
    line = refused("prepare", "easycom", corpus, "-o", tmp_path / "store")
    assert "Session_6/20-00-" in line
