"""Each condition removes what it should, and nothing else."""

from types import SimpleNamespace
from typing import get_args

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from floorcast.corpora.recording import Recording, View
from floorcast.models.branches import audio
from floorcast.store.store import Feature
from floorcast.studies.oracle.branches import people
from floorcast.studies.oracle.visible_people import visible_people
from floorcast.timeline.rows import Span

ROWS, SLOTS, GAP = 60, 4, 35
EVERY = [*get_args(people.Evidence), *get_args(people.Control)]
VIEW = View("wearer", "group", ("2",))
seeds = st.integers(0, 10_000)


class Source(SimpleNamespace):
    def __init__(self, visible, activity, seed=0):
        recording = Recording("s", "train", len(visible), [VIEW], [], stretch_starts=(0, GAP))
        super().__init__(recording=recording, view=VIEW, seed=seed)
        self.arrays = {"sidecar.visible": visible, "sidecar.activity": activity}

    def __getitem__(self, name):
        return self.arrays[name]


def scene(seed, rows=ROWS):
    """Soft activity in scattered slots, as an estimator gives."""
    rng = np.random.default_rng(seed)
    visible = rng.random((rows, SLOTS)) < 0.65
    return visible, (rng.random((rows, SLOTS, 10)) * visible[..., None]).astype(np.float32)


def branch_and_inputs(gets, visible, activity, seed=0):
    options = people.PeopleOptions(gets=gets)
    arrays = options.read(Source(visible, activity, seed)) | {"valid": np.ones(len(visible))}
    torch.manual_seed(0)
    return people.Branch(options, {}), {k: torch.tensor(v)[None].float() for k, v in arrays.items()}


def seen(gets, visible, activity, seed=0):
    """What the network is shown: counts [T, tracks] and lags [T, tracks, 10]."""
    branch, inputs = branch_and_inputs(gets, visible, activity, seed)
    tracks = branch.tracks(inputs)[0].numpy()
    return tracks[..., 0], tracks[..., 1:]


def output(gets, visible, activity):
    branch, inputs = branch_and_inputs(gets, visible, activity)
    return branch(inputs)[0].detach().numpy()


@given(seeds)
def test_nothing_visibility_and_tracks(seed):
    visible, activity = scene(seed)
    assert not any(part.any() for part in seen("nothing", visible, activity))
    for gets, expected in [("visibility", 0 * activity), ("tracks", activity)]:
        counts, lags = seen(gets, visible, activity)
        assert np.array_equal(counts, visible)
        assert np.array_equal(lags, expected)


@given(seeds)
def test_pooling_keeps_each_lags_count_and_no_more(seed):
    visible, activity = scene(seed)
    counts, lags = seen("pooled", visible, activity)
    assert np.array_equal(counts[:, 0], visible.sum(axis=1))
    assert np.allclose(lags[:, 0], activity.sum(axis=1))
    assert np.allclose(seen("pooled-tracks", visible, activity)[1], lags * visible[..., None])
    _, dealt = seen("shuffled", visible, activity)
    for gets, blind in [("pooled", True), ("pooled-tracks", True), ("tracks", False)]:
        outputs = output(gets, visible, activity), output(gets, visible, dealt)
        assert np.allclose(*outputs, atol=1e-4) == blind


@pytest.mark.parametrize("gets", ["shuffled", "spliced"])
@given(seed=seeds)
def test_mixing_tracks_keeps_the_present_and_each_lags_values(gets, seed):
    visible, activity = scene(seed)
    counts, lags = seen(gets, visible, activity, seed)
    assert np.array_equal(counts, visible)
    assert np.array_equal(lags[..., 0], activity[..., 0])
    assert np.array_equal(np.sort(lags, axis=1), np.sort(activity, axis=1))
    assert not np.array_equal(lags, activity)
    assert not np.array_equal(lags, seen(gets, visible, activity, seed + 1)[1])


def test_a_shuffle_is_new_at_each_lag_and_a_splice_comes_once_a_second():
    visible = np.tile([True, False, True, True], (5000, 1))
    owners = np.broadcast_to(np.arange(1, 5)[:, None] * visible[..., None], (5000, 4, 10))
    shuffle, splice = (
        np.diff(seen(gets, visible, owners)[1][:, visible[0]]) != 0
        for gets in ("shuffled", "spliced")
    )
    assert np.allclose(shuffle.mean(axis=0), 2 / 3, atol=0.03)
    assert np.allclose(splice.mean(axis=0), 0.2, atol=0.02)
    assert np.array_equal(splice[1:, :, 1:], splice[:-1, :, :-1])  # it keeps its moment


@given(seeds, st.integers(0, ROWS - 1))
def test_a_delayed_track_is_visible_on_time(seed, row):
    visible, activity = scene(seed)
    counts, lags = seen("delayed", visible, activity)
    known = (row - 5 >= GAP * (row >= GAP)) & visible[max(row - 5, 0) : row + 1].all(axis=0)
    assert np.array_equal(counts, visible)
    assert np.array_equal(lags[row], activity[row - 5] * known[:, None])


@given(seeds)
def test_the_delayed_oracle_follows_each_person_who_is_visible_now(seed):
    rng = np.random.default_rng(seed)
    visible, spoke = rng.random((2, ROWS, 3)) < 0.6
    spans = [Span("345"[p], 200 * int(t) + 150, 200 * int(t) + 250) for t, p in np.argwhere(spoke)]
    boxes = np.where(visible, 1, np.nan).repeat(4, axis=0)[..., None].repeat(4, axis=2)
    arrays = {"face_boxes": boxes, "box_ids": np.array([3, 4, 5])}
    talk = Recording("s", "train", ROWS, [VIEW], spans, stretch_starts=(0, GAP), arrays=arrays)
    source = Source(**visible_people(talk, VIEW, SLOTS))
    source.recording, source.features = talk, {"sidecar": Feature(kind="sidecar")}
    given, lags = people.PeopleOptions(gets="delayed").read(source).values()
    assert np.array_equal(given, source["sidecar.visible"])
    for row in range(ROWS):
        late = [row - 5 - lag for lag in range(10)]
        expected = [
            [at >= GAP * (row >= GAP) and spoke[at, person] for at in late]
            for person in np.flatnonzero(visible[row])
        ]
        assert sorted(lags[row][given[row]].tolist()) == sorted(expected)


@given(seeds, st.integers(0, ROWS - 1))
def test_time_shifted_has_nothing_from_the_last_five_rows(seed, row):
    visible, activity = scene(seed)
    counts, lags = seen("time-shifted", visible, activity)
    known = row - 5 >= GAP * (row >= GAP)
    assert np.array_equal(counts[row], visible[row - 5] * known)
    assert np.array_equal(lags[row], activity[row - 5] * known)


@pytest.mark.parametrize("gets", EVERY)
@given(seed=seeds, rows=st.integers(1, ROWS - 1))
def test_neither_the_future_nor_its_length_changes_the_past(gets, seed, rows):
    first = scene(seed)
    second = [np.concatenate([a[:rows], b]) for a, b in zip(first, scene(seed + 1), strict=True)]
    for before, after in zip(seen(gets, *first), seen(gets, *second), strict=True):
        assert np.array_equal(before[:rows], after[:rows])


@pytest.mark.parametrize("gets", get_args(people.Evidence))
def test_neither_the_order_nor_the_number_of_slots_matters(gets):
    visible, activity = scene(0)
    moved = [np.concatenate([a[:, ::-1], 0 * a], axis=1) for a in (visible, activity)]
    assert np.allclose(output(gets, visible, activity), output(gets, *moved), atol=1e-4)


def test_the_changed_share_counts_rows_that_the_network_could_tell_apart():
    visible, activity = np.zeros((400, 2), bool), np.zeros((400, 2, 10), bool)
    visible[:300, 0] = visible[100:300, 1] = True
    activity[:100, 0] = True  # alone
    activity[100:200, 0, 1] = True  # a swap gives the same two histories
    activity[200:300, 0] = True  # all but 1 in 512 shuffles change these
    figures = people.PeopleOptions(gets="shuffled").figures([Source(visible, activity)])
    assert figures["changed_share"] == pytest.approx(0.25, abs=0.006)


@pytest.mark.parametrize("shape", [(10, 64), (300,), (3, 5, 8)])
def test_the_audio_branch_ignores_its_features_units(shape):
    values = np.random.default_rng(0).standard_normal((50, 10, *shape), np.float32)
    values[0, :4] = 0  # from before the stretch

    def heard(values):
        torch.manual_seed(0)
        branch = audio.Branch(audio.AudioOptions(reads="f.values"), {"f.values": shape}).eval()
        branch.fit([{"f.values": values[:, -1]}])
        return branch({"f.values": torch.tensor(values[None])})[0].detach()

    assert torch.allclose(heard(values), heard((3 * values - 20) * (values != 0)), atol=1e-3)
    assert heard(values).std(dim=0).min() > 0
