import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from floorcast.corpora.playback import play
from floorcast.corpora.recording import Corpus, Recording, speaker_views
from floorcast.errors import FloorcastError
from floorcast.metrics.results import read_metrics
from floorcast.store.recipe import Recipe
from floorcast.store.store import Feature, Store, write_store
from floorcast.studies.visible_speakers.face_labels import FaceLabels
from floorcast.studies.visible_speakers.features import speakers
from floorcast.studies.visible_speakers.tasks.speakers import Task
from floorcast.timeline.rows import Span, covered
from floorcast.training.extract import extract
from floorcast.training.runner import run_recipe
from tests.factories import conversation, small_store


def extractor(study, **options):
    return speakers.Extractor(speakers.Extractor.Options(run=study.estimator.path, **options))


@pytest.fixture(scope="module")
def estimator(study):
    return extractor(study).estimator


def plant(store, cue):
    """Three faces in fixed places, whose speech shows in their lips or in the sound's direction."""
    rng, feature = np.random.default_rng(0), Feature(kind="planted")
    for session in map(store.recording, store.names()):
        rows = session.rows
        speaks = np.stack(
            [covered((s for s in session.speech if s.speaker == p), rows) for p in "123"], 1
        )
        lively = 1 + 3 * speaks[..., None, None, None, None] * (cue == "lips")
        loudness = rng.normal(size=(rows, 4, 8))
        faces = {
            "visible": np.ones((rows, 3), bool),
            "age": np.minimum(np.arange(1, rows + 1), 255)[:, None].repeat(3, 1),
            "boxes": session.arrays["face_boxes"][::4],
            "motion": rng.normal(0, 0.05, (rows, 3, 4, 3, 8, 8)) * lively,
            "loudness": loudness,
        }
        array = {
            "values": speaks[:, None].repeat(4, 1) * float(cue == "direction"),
            "loudness": loudness,
        }
        for name, arrays in [("faces", faces), ("direction", array)]:
            store.write_arrays(name, feature, session.name, [arrays])
            store.set_feature(name, feature)


@pytest.mark.parametrize("cue", ["lips", "direction"])
def test_it_learns_who_speaks_from_either_cue(tmp_path, cue):
    places = np.array([[x, 0.2, x + 0.1, 0.4] for x in (0.1, 0.45, 0.8)])
    boxes = {"face_boxes": np.tile(places, (1200, 1, 1)), "box_ids": np.array([1, 2, 3])}
    sessions = [
        Recording(
            f"s{seed}",
            split,
            300,
            speaker_views("12"),
            conversation(seed, 60, "123")[0],
            arrays=boxes,
        )
        for seed, split in enumerate(["train", "train", "select"])
    ]
    store = write_store(tmp_path / "store", Corpus("planted", sessions, {"synthetic": True}))
    plant(store, cue)
    changes = {"only": "faces", "folds": 2, "training": {"epochs": 15 if cue == "lips" else 40}}
    run = run_recipe("speaker-estimator", store.path, tmp_path / "run", changes)
    lines = read_metrics(run.path / "metrics.csv")
    ap = {line.metric: line.value for line in lines}
    assert ap["speaking_ap_array"] > 90
    assert ap["speaking_ap"] > 90 if cue == "lips" else ap["speaking_ap"] < 50
    assert ap["speaking_ap_faces_shifted"] < 70
    assert {line.note for line in lines} == {"synthetic"}


def test_the_reported_ap_is_that_of_the_stored_feature(study):
    labels = FaceLabels(
        study.store.recording("Session_12"), study.store.arrays("faces", "Session_12")
    )
    for name in ("speakers", "one-channel"):
        judged = labels.judged(study.store.arrays(name, "Session_12")["speaking"])
        reported = study.store.feature(name).identity["estimator_ap"]["select"]
        assert reported == pytest.approx(100 * average_precision_score(*judged))


def test_a_missed_face_and_a_false_track_both_count_against_it():
    left, right, wall = [0.1, 0.1, 0.3, 0.5], [0.6, 0.1, 0.8, 0.5], [0.4, 0.6, 0.5, 0.9]
    boxes = {
        "face_boxes": np.array([[left, right, [np.nan] * 4]] * 4),
        "box_ids": np.array([3, 4, 5]),
    }
    speech = [Span(person, 0, 300) for person in "345"]
    recording = Recording("one row", "select", 1, [], speech, arrays=boxes)
    tracks = {"boxes": np.array([[wall, right]]) + 0.02, "visible": np.ones((1, 2), bool)}
    labels = FaceLabels(recording, tracks)
    truth, scores = labels.judged(np.array([[0.4, 0.9]]))
    assert list(zip(truth, scores, strict=True)) == [(True, 0), (True, 0.9), (False, 0.4)]
    assert labels.speaking[..., -1].tolist() == [[False, True]]


def test_a_sessions_own_labels_never_reach_its_estimates(study, tmp_path):
    def estimates(name, silenced):
        sessions = [study.store.recording(f"Session_{number}") for number in (4, 8, 9)]
        if silenced:
            sessions[0] = dataclasses.replace(sessions[0], speech=[])
        store = write_store(tmp_path / name, Corpus("three", sessions, {}))
        extract(store.path, "boxed-faces")
        changes = {"only": "boxed-faces", "direction": "", "folds": 2}
        run = run_recipe("speaker-estimator", store.path, tmp_path / f"{name}-run", changes)
        extract(store.path, "boxed-speakers", {"run": run.path})
        return [store.arrays("boxed-speakers", session.name)["speaking"] for session in sessions]

    before, after = estimates("a", silenced=False), estimates("b", silenced=True)
    assert [np.array_equal(*pair) for pair in zip(before, after, strict=True)] == [
        True,
        False,
        True,
    ]


@given(st.integers(1, 49), st.integers(0, 1000))
def test_the_future_leaves_past_estimates_unchanged(study, estimator, row, seed):
    def altered(arrays):
        rng = np.random.default_rng(seed)
        return {k: np.concatenate([v[:row], rng.permutation(v)[row:]]) for k, v in arrays.items()}

    inputs = [study.store.arrays(name, "Session_12") for name in ("faces", "direction")]
    before, after = (estimator.speaking(*x, None, {}) for x in (inputs, map(altered, inputs)))
    np.testing.assert_allclose(after[:row], before[:row], atol=1e-5)


def test_a_new_track_inherits_nothing_from_its_slot(study, estimator):
    faces = dict(study.store.arrays("boxed-faces", "Session_12"))
    faces["age"] = np.where(np.arange(50)[:, None] < 20, faces["age"], 0)
    faces["age"][20:] = np.arange(1, 31)[:, None]
    fresh = {name: array[20:] for name, array in faces.items()}
    np.testing.assert_allclose(
        estimator.speaking(faces, None, None, {})[20:],
        estimator.speaking(fresh, None, None, {}),
        atol=1e-5,
    )


def test_activity_is_each_tracks_own_past(study):
    stored = study.store.arrays("speakers", "Session_12")
    age = study.store.arrays("faces", "Session_12")["age"]
    for row, slot, lag in np.ndindex(stored["activity"].shape):
        own = stored["visible"][row, slot] and lag < age[row, slot]
        assert stored["activity"][row, slot, lag] == np.float16(
            own and stored["speaking"][row - lag, slot]
        )


@pytest.mark.parametrize(("hears", "feature"), [("array", "speakers"), ("sound", "one-channel")])
def test_steps_on_media_give_the_stored_feature(study, hears, feature):
    live, recording = extractor(study), study.store.recording("Session_12")
    state = live.new_state()
    steps = [live.step(media, state) for media in play(recording, range(50), hears, True, 3)]
    for name, stored in study.store.arrays(feature, recording.name).items():
        stepped = np.concatenate([step[name] for step in steps])
        np.testing.assert_allclose(stepped.astype(float), stored, atol=2e-3)


def test_a_corpus_without_boxes_is_refused(refused, tmp_path):
    store = small_store(tmp_path / "store", seconds=5).path
    assert "no face boxes" in refused("extract", store, "boxed-faces")
    options = {"faces": Task.Options()}
    with pytest.raises(FloorcastError, match="no face boxes"):
        Task.check(options, Recipe(), Store(store))
