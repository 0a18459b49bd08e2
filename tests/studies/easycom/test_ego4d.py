import json

import numpy as np
import pytest

from floorcast.store.store import Store

CLIPS = [f"clip-{at}" for at in range(14)]


@pytest.fixture
def arguments(tmp_path):
    rng = np.random.default_rng(0)
    for folder, width in {
        "target_perframe": 3,
        "rgb_kinetics_resnet50": 6,
        "audio_wav2vec2": 4,
    }.items():
        (tmp_path / "EGO4D" / folder).mkdir(parents=True)
        for clip in CLIPS:
            array = (
                np.eye(3)[rng.integers(3, size=12).repeat(5)]
                if width == 3
                else rng.random((60, width))
            )
            np.save(tmp_path / "EGO4D" / folder / clip, array)
    lists = {"EGO4DSHUFFLE": {"train_session_set": CLIPS[2:], "test_session_set": CLIPS[:2]}}
    (tmp_path / "info.json").write_text(json.dumps(lists))
    return "prepare", "ego4d", tmp_path, "--lists", tmp_path / "info.json", "-o", tmp_path / "store"


def test_its_clips_keep_their_split_and_train_a_base(cli, arguments, tmp_path):
    cli(*arguments)
    store = Store(tmp_path / "store")
    assert (store.names("test"), len(store.names("select"))) == (CLIPS[:2], 2)
    clip = store.recording("clip-5")
    targets = np.load(tmp_path / "EGO4D/target_perframe/clip-5.npy")
    assert np.array_equal(clip.labels(clip.views[0]).classes, targets.argmax(axis=1))
    small = "--set=model.base={embedding=8,hidden=8}", "--set=training.epochs=1"
    cli("run", "base-train-egospeak", "--store", store.path, *small, "-o", tmp_path / "run")


def test_a_missing_clip_or_list_is_named(refused, arguments, tmp_path):
    assert "no lists of clips for OTHER" in refused(*arguments, "--entry", "OTHER")
    (tmp_path / "EGO4D/audio_wav2vec2/clip-3.npy").unlink()
    assert "clip-3.npy is missing" in refused(*arguments)
