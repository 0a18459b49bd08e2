import itertools
from math import log

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from floorcast.errors import FloorcastError
from floorcast.formats.media import Picture
from floorcast.frontend.media_rows import slotted_pictures
from floorcast.studies.visible_speakers.tracking.detectors import Haar, YuNet
from floorcast.studies.visible_speakers.tracking.finder import Finder
from floorcast.studies.visible_speakers.tracking.watcher import Watcher
from tests.studies.visible_speakers.scenes import WIDTH, box, picture, texture, watch, watcher

seeds = st.integers(0, 10_000)


def centres(rows):
    return rows["boxes"][..., ::2].mean(axis=-1) * WIDTH


def wandering(seed, pictures=24):
    """Up to eight faces that come and go."""
    rng = np.random.default_rng(seed)
    places = np.linspace(0, WIDTH, 8) + rng.normal(0, 2, (pictures, 8)).cumsum(axis=0)
    boxes = [[box(x) for x in row if rng.random() < 0.8] for row in places]
    return boxes, [picture(np.roll(texture(0), rng.integers(3), 0)) for _ in boxes]


def test_a_moving_face_keeps_its_slot_as_it_passes_a_still_one():
    rows = watch([[box(160, y=60), box(40 + 6 * index, y=100)] for index in range(40)])
    moving = centres(rows)[0, :2].argmin()
    assert centres(rows)[:, moving] == pytest.approx(58 + 24 * np.arange(10), abs=0.5)
    assert rows["age"][:, moving].tolist() == list(range(1, 11))


@given(seeds)
def test_the_order_of_boxes_leaves_no_trace(seed):
    boxes, pictures = wandering(seed)
    shuffled = [np.random.default_rng(seed).permutation(own) for own in boxes]
    np.testing.assert_equal(watch(shuffled, pictures), watch(boxes, pictures))


@given(seeds, st.integers(1, 5))
def test_neither_the_future_nor_the_steps_change_the_past(seed, row):
    (boxes, pictures), (other_boxes, others) = wandering(seed), wandering(seed + 1)
    whole, at = watch(boxes, pictures), 4 * row
    changed = watch(boxes[:at] + other_boxes[at:], pictures[:at] + others[at:])
    stream = watcher(boxes)
    first, second = stream.watch(pictures[:at]), stream.watch(pictures[at:])
    for name, array in whole.items():
        np.testing.assert_array_equal(changed[name][:row], array[:row])
        np.testing.assert_array_equal(np.concatenate([first[name], second[name]]), array)


def test_no_faces_or_no_pictures_give_empty_rows():
    for rows in (watch([[]] * 8), watch([[box(100)]] * 8, [None] * 8)):
        assert all(len(array) == 2 and not array.any() for array in rows.values())


def test_the_largest_faces_get_the_slots():
    rows = watch([[box(20 + 35 * index, size=12 + 2 * index) for index in range(8)]] * 4)
    assert sorted(centres(rows)[0]) == pytest.approx(20 + 35 * np.arange(2, 8), abs=0.5)


@pytest.mark.parametrize(("away", "age"), [(4, 4), (16, 1)])
def test_a_face_that_returns_late_is_a_new_track(away, age):
    rows = watch([[box(100)]] * 8 + [[]] * away + [[box(100)]] * 4)
    assert not rows["visible"][2:-1].any()
    assert rows["age"][-1][rows["visible"][-1]].tolist() == [age]


def test_boxes_are_cut_to_the_picture_or_dropped():
    rows = watch([[box(-100), box(5), box(5000), [60, 60, 40, 40], box(200, size=0)]] * 4)
    assert rows["visible"].sum() == 1
    assert rows["boxes"][0, 0] * ([320, 180] * 2) == pytest.approx([0, 75, 20, 105], abs=0.2)


def test_the_jaw_counts_as_motion_and_the_whole_head_does_not():
    still, boxes = texture(1), [[box(160, size=80)]] * 4
    jaw = still.copy()
    jaw[105:] = np.roll(still, 2, axis=0)[105:]
    head = np.roll(still, (2, 3), axis=(0, 1))

    def downward(moved):
        motion = watch(boxes, [*[picture(still)] * 3, picture(moved)])["motion"]
        assert not motion[0, 0, :3].any()  # a dropped frame repeats the one before
        return motion[0, 0, 3, 1, 4:].astype(float)

    assert np.median(downward(jaw)) == pytest.approx(1, abs=0.3)  # at half scale
    assert np.abs(downward(head)).max() < 0.15


def test_a_filmed_face_is_found_followed_dropped_and_found_again(data):
    film = itertools.islice(slotted_pictures(data / "faces" / "s26_bgbsza.mp4"), 56)
    lefts = [100 + 8 * index for index in range(24)] + [900] * 16 + [50] * 16
    pictures = []
    for frame, left in zip(film, lefts, strict=True):
        move = np.array([[1, 0, left], [0, 1, 100]], float)
        pictures.append(Picture.from_rgb(cv2.warpAffine(frame.rgb((180, 144)), move, (640, 360))))
    rows = Watcher(Finder(Haar(), 0.06, 6).find).watch(pictures)
    assert rows["visible"].sum(axis=1).tolist() == [1] * 6 + [0] * 4 + [1] * 4
    offsets = 2 * centres(rows).sum(axis=1) - lefts[3::4]
    assert offsets[rows["visible"].any(axis=1)] == pytest.approx(82, abs=4)


def test_a_file_that_is_not_yunet_is_refused(tmp_path):
    (tmp_path / "page.onnx").write_text("<html>")
    with pytest.raises(FloorcastError, match="not YuNet"):
        YuNet(tmp_path / "page.onnx")


class BrightSpots(torch.nn.Module):
    """Has YuNet's outputs, and takes any bright cell for a face four cells wide."""

    def forward(self, image):
        cells = [
            torch.nn.functional.avg_pool2d(image, n).mean(1, True).reshape(1, -1, 1) / 255
            for n in (8, 16, 32)
        ]
        scores = [cells[0], cells[1] * 0, cells[2] * 0]
        boxes = [torch.cat([c * 0 + v for v in (0.5, 0.5, log(4), log(4))], 2) for c in cells]
        return *scores, *(s * 1 for s in scores), *boxes, *(torch.cat([c] * 10, 2) for c in cells)


@pytest.mark.filterwarnings("ignore")
def test_a_network_in_yunets_format_gives_boxes(tmp_path):
    names = [f"{kind}_{n}" for kind in ("cls", "obj", "bbox", "kps") for n in (8, 16, 32)]
    path, example = tmp_path / "net.onnx", (torch.zeros(1, 3, 64, 64),)
    torch.onnx.export(BrightSpots(), example, path, output_names=names, dynamo=False)
    pixels = np.zeros((70, 100), np.uint8)
    assert YuNet(path)(pixels).shape == (0, 4)
    pixels[24:32, 48:56] = 255
    assert YuNet(path)(pixels) == pytest.approx(np.array([[36, 12, 68, 44]]), abs=0.1)
