import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from floorcast.corpora.recording import Recording, View
from floorcast.corpora.render import Options, render
from floorcast.store.prepare import prepare
from floorcast.store.store import Store
from floorcast.studies.oracle.visible_people import visible_people
from floorcast.timeline.rows import Span
from floorcast.training.extract import extract
from tests.factories import small_store

ROWS, IDS = 40, (1, 3, 5, 7)
VIEW = View("wearer", "group", ("2",))
seeds = st.integers(0, 10_000)


def speech(rng, people):
    starts = rng.integers(0, ROWS * 4, (len(people), 4)) * 50
    return [
        Span(str(person), int(start), int(start + 50 * rng.integers(1, 30)))
        for person, own in zip(people, starts, strict=True)
        for start in own
    ]


def session(seed):
    rng = np.random.default_rng(seed)
    boxes = np.where(rng.random((4 * ROWS, len(IDS), 1)) < 0.6, [0.1, 0.1, 0.2, 0.2], np.nan)
    arrays = {"box_ids": np.array(IDS), "face_boxes": boxes}
    spans = speech(rng, (2, *IDS))
    return Recording("s", "train", ROWS, [VIEW], spans, stretch_starts=(0, 25), arrays=arrays)


def same(first, second, rows=ROWS):
    first, second = (visible_people(recording, VIEW, 6) for recording in (first, second))
    return all(np.array_equal(first[name][:rows], second[name][:rows]) for name in first)


@given(seeds, st.integers(1, 6))
def test_it_holds_the_last_ten_rows_of_each_visible_person(seed, slots):
    recording = session(seed)
    arrays = visible_people(recording, VIEW, slots)

    def spoke(person, row, since):
        own = (span for span in recording.speech if span.speaker == str(person))
        return row >= since and any(s.start_ms <= 200 * (row + 1) < s.end_ms for s in own)

    for row in range(ROWS):
        expected = [
            [spoke(person, row - lag, 25 * (row >= 25)) for lag in range(10)]
            for person, box in zip(IDS, recording.arrays["face_boxes"][4 * row + 3], strict=True)
            if not np.isnan(box).any()
        ]
        held = arrays["visible"][row]
        assert arrays["activity"][row, held].tolist() == sorted(expected, reverse=True)[:slots]
        assert not arrays["activity"][row, ~held].any()


@given(seeds)
def test_the_wearers_labels_change_nothing(seed):
    recording = session(seed)
    others = [span for span in recording.speech if span.speaker != "2"]
    changed = others + speech(np.random.default_rng(seed + 1), [2])
    assert same(recording, dataclasses.replace(recording, speech=changed))


@given(seeds, st.integers(1, ROWS - 1))
def test_the_future_changes_nothing(seed, rows):
    recording, other, cutoff_ms = session(seed), session(seed + 1), 200 * rows
    past = [s._replace(end_ms=min(s.end_ms, cutoff_ms + 1)) for s in recording.speech]
    spans = [s for s in past if s.start_ms <= cutoff_ms]
    spans += [s for s in other.speech if s.start_ms > cutoff_ms]
    other.arrays["face_boxes"][: 4 * rows] = recording.arrays["face_boxes"][: 4 * rows]
    assert same(recording, dataclasses.replace(other, speech=spans), rows)


@given(seeds, st.permutations(range(len(IDS))))
def test_swapping_ids_and_seats_changes_nothing(seed, order):
    recording = session(seed)
    names = {str(IDS[old]): str(new) for new, old in zip(IDS, order, strict=True)}
    spans = [s._replace(speaker=names.get(s.speaker, s.speaker)) for s in recording.speech]
    arrays = recording.arrays | {"face_boxes": recording.arrays["face_boxes"][:, order] + 0.5}
    assert same(recording, dataclasses.replace(recording, speech=spans, arrays=arrays))


def test_without_boxes_each_view_sees_all_its_others(tmp_path):
    store = small_store(tmp_path)
    extract(tmp_path, "sidecar", {"slots": 3})
    assert store.feature("sidecar").oracle
    recording, arrays = store.recording("talk0"), store.arrays("sidecar", "talk0")
    for index, view in enumerate(recording.views):
        assert set(arrays["visible"][:, index].sum(axis=1)) == {3 - len(view.wearer)}
        now = arrays["activity"][:, index, :, 0].any(axis=1)
        assert np.array_equal(now, recording.labels(view).others)


@pytest.mark.parametrize("fault", ["no targets", "one wrong label"])
def test_none_is_written_until_the_label_check_passes(tmp_path, refused, fault):
    corpus = render(tmp_path / "corpus", Options(seconds=2, height=36, sample_rate=16_000))
    prepare("easycom", corpus, tmp_path / "store")
    if fault == "one wrong label":
        path = corpus / "EasyCom" / "target_perframe" / "Session_2.npy"
        targets = np.load(path)
        targets[4] = np.roll(targets[4], 1)
        np.save(path, targets)
        prepare("egospeak", corpus, tmp_path / "store")
    assert "label check" in refused("extract", tmp_path / "store", "sidecar")
    assert not Store(tmp_path / "store").feature_home("sidecar").exists()
