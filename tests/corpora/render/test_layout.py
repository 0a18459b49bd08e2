import json

import av
import numpy as np
import pytest
from scipy.io import wavfile

from floorcast.corpora.render import Options, render
from floorcast.formats.files import file_digest
from floorcast.store.store import Store
from tests.corpora.render import files

PER_CLIP = {
    "Video_Compressed": ".mp4",
    "Glasses_Microphone_Array_Audio": ".wav",
    "Speech_Transcriptions": ".json",
    "Face_Bounding_Boxes": ".json",
    "Head_Bounding_Boxes": ".json",
    "Tracked_Poses": ".json",
}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    options = Options(seconds=5, clip_seconds=2, height=36, sample_rate=16_000)
    return render(tmp_path_factory.mktemp("render") / "corpus", options)


@pytest.fixture(scope="module")
def annotations(tmp_path_factory):
    return render(tmp_path_factory.mktemp("render"), Options(seconds=130, media=False))


def test_every_clip_has_every_kind_of_file(corpus):
    for session in range(1, 13):
        stems = [path.stem for path in files.clips(corpus, "Video_Compressed", session)]
        assert len(stems) == 3
        assert stems[0] == "00-00-000"
        for kind, suffix in PER_CLIP.items():
            names = [path.name for path in files.clips(corpus, kind, session)]
            assert names == [stem + suffix for stem in stems]
        assert len(files.clips(corpus, "Close_Microphone_Audio", session)) == 3 * len(stems)
        photos = files.clips(corpus, "Participant_Photos", session)
        assert [path.name for path in photos] == [f"{person}.png" for person in range(1, 8)]
        assert (corpus / "Main" / "Metadata" / f"Session_{session}.txt").is_file()
        rows = (100 - session % 4) // 4
        for kind, width in [("rgb_kinetics_resnet50", 2048), ("audio_wav2vec2", 5120)]:
            array = np.load(corpus / "EasyCom" / kind / f"Session_{session}.npy")
            assert array.shape == (rows, width)


def test_a_clip_at_the_true_resolution(tmp_path):
    render(tmp_path, Options(sessions=[4], seconds=5, height=1080))
    with av.open(str(files.clips(tmp_path, "Video_Compressed", 4)[0])) as container:
        video, audio = container.streams.video[0], container.streams.audio[0]
        assert (video.codec_context.name, video.average_rate, video.frames) == ("h264", 20, 100)
        assert video.codec_context.height == 1080
        assert 2123 <= video.codec_context.width <= 2204
        assert (audio.codec_context.rate, audio.codec_context.channels) == (48_000, 2)
        heard = np.hstack([frame.to_ndarray() for frame in container.decode(audio)])
    rate, array = files.array_sound(tmp_path, 4)
    assert (rate, array.shape) == (48_000, (6, 240_000))
    for ear in range(2):
        assert np.corrcoef(heard[ear, :240_000], array[4 + ear])[0, 1] > 0.95
    rate, close = wavfile.read(files.clips(tmp_path, "Close_Microphone_Audio", 4)[0])
    assert (rate, close.shape, close.dtype) == (48_000, (round(5 * 48_008.6),), np.int32)


def test_gaps_short_last_clips_and_both_box_bases(annotations):
    minutes = [path.name[:2] for path in files.clips(annotations, "Tracked_Poses", 8)]
    assert minutes == ["00", "03", "04"]
    lengths = [len(files.records(annotations, "Tracked_Poses", 3, clip)) for clip in range(3)]
    assert lengths == [1200, 1200, 197]
    for kind, first in [("Face", 1), ("Head", 0)]:
        boxes = files.records(annotations, f"{kind}_Bounding_Boxes", 4)
        assert [record["Frame_Number"] for record in boxes] == list(range(first, first + 1200))
        assert all(p["Participant_ID"] != 2 for record in boxes for p in record["Participants"])


def test_some_transcripts_are_not_utf8(annotations):
    texts = [path.read_bytes() for path in annotations.glob("Main/Speech_Transcriptions/*/*")]
    assert any("café".encode() in text for text in texts)
    assert any("café".encode("cp1252") in text for text in texts)


def test_targets_follow_from_the_transcripts(annotations):
    for session in range(1, 13):
        expected = []
        for clip, frames in enumerate([1200, 1200, 200 - session % 4]):
            said = files.records(annotations, "Speech_Transcriptions", session, clip)
            for row in range(frames // 4):
                edge = 4 * (row + 1)
                who = {
                    u["Participant_ID"] for u in said if u["Start_Frame"] <= edge < u["End_Frame"]
                }
                expected.append(1 if 2 in who else 2 if who else 0)
        targets = np.load(annotations / "EasyCom" / "target_perframe" / f"Session_{session}.npy")
        assert np.array_equal(targets, np.eye(3)[expected])
        assert expected[299] == 0  # no utterance reaches a clip's last row


def test_the_other_forms_of_ends_and_boxes(tmp_path, annotations):
    forms = {"capped_ends": False, "boxes_include_banner": False}
    render(tmp_path, Options(sessions=[4, 5], seconds=130, media=False, **forms))
    said = [json.loads(p.read_text("cp1252")) for p in tmp_path.glob("Main/Speech*/*/*")]
    assert max(utterance["End_Frame"] for clip in said for utterance in clip) == 1201
    moved = files.face_boxes(annotations, 4, 1200) - files.face_boxes(tmp_path, 4, 1200)
    banner, level = np.unique(moved[~np.isnan(moved)])[::-1]
    assert level == 0
    assert 203 / 6 - 1 <= banner <= 283 / 6 + 1


def test_a_seed_fixes_every_byte(tmp_path):
    def digests(name, seed):
        root = render(tmp_path / name, Options(seed=seed, sessions=[5], seconds=2, height=36))
        return {p.relative_to(root): file_digest(p) for p in root.rglob("*") if p.is_file()}

    assert digests("first", 1) == digests("again", 1) != digests("other", 2)


def test_it_is_read_as_synthetic_and_passes_the_audit(corpus, cli, tmp_path):
    cli("prepare", "easycom", corpus, "-o", tmp_path)
    cli("prepare", "egospeak", corpus, "-o", tmp_path)
    store = Store(tmp_path)
    assert store.facts["synthetic"]
    assert store.facts["label_check"]["passed"]
    assert store.recording("Session_8").stretch_starts == (0, 10)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--height", "100"], "height"),
        (["--seconds", "0"], "seconds"),
        (["--set", "clip_seconds=1"], "at most 50 clips"),
        (["--set", "sessions=[13]"], "sessions"),
        (["--set", "colour=red"], "no such setting"),
        (["--data", "nowhere"], "not a data folder"),
    ],
)
def test_bad_settings_are_refused_and_leave_nothing(refused, tmp_path, arguments, cause):
    assert cause in refused("render", "-o", tmp_path / "corpus", *arguments)
    assert not any(tmp_path.iterdir())


def test_a_folder_with_files_is_left_alone(refused, tmp_path):
    (tmp_path / "mine.txt").write_text("keep")
    assert "not an empty folder" in refused("render", "-o", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]
