"""The scene is as stated, and only the lips and the sound say who is speaking."""

import numpy as np
import pytest
from scipy.io import wavfile
from sklearn.metrics import roc_auc_score

from floorcast.corpora.render import Options, render
from floorcast.corpora.render.acting import perform
from floorcast.corpora.render.casting import RecordedCast
from floorcast.corpora.render.microphones import Room
from floorcast.corpora.render.takes import drawn_take
from floorcast.corpora.render.timing import made_up_timing
from tests.corpora.render import files

FRAMES = 1200


@pytest.fixture(scope="module", params=["drawn", "filmed"])
def minute(request, tmp_path_factory):
    data = request.getfixturevalue("data") if request.param == "filmed" else None
    options = Options(data=data, sessions=[4], seconds=60, height=144, sample_rate=16_000)
    return render(tmp_path_factory.mktemp("scene"), options)


def decibels(sound):
    return 10 * np.log10(np.mean(np.square(sound)))


def test_levels(minute):
    sound = files.array_sound(minute, 4)[1].reshape(6, FRAMES, -1)
    active = files.speaking(minute, 4, FRAMES)
    quiet = np.convolve(active.any(axis=0), np.ones(5))[:FRAMES] == 0
    one_guest = (active.sum(axis=0) == 1) & ~active[2]
    babble = decibels(sound[:, quiet])
    assert decibels(sound[:, one_guest]) - babble == pytest.approx(3, abs=1.2)  # two equal powers
    assert decibels(sound[:, active[2]]) - babble > 10


def test_lips_move_with_their_own_sound_and_never_freeze(minute):
    pictures = files.pictures(minute, 4).astype(np.float32)
    boxes, active = files.face_boxes(minute, 4, FRAMES), files.speaking(minute, 4, FRAMES)
    scores = []
    for path in files.clips(minute, "Close_Microphone_Audio", 4):
        person = int(path.stem[-1])
        power = np.square(wavfile.read(path)[1][: FRAMES * 800] / 2**31).reshape(FRAMES, -1).mean(1)
        assert roc_auc_score(active[person], power) > 0.98
        widths = boxes[person, :, 2] - boxes[person, :, 0]
        whole = np.flatnonzero(widths > 0.9 * np.nanmax(widths))
        change = []
        for frame in whole[whole >= 2]:
            x1, y1, x2, y2 = boxes[person, frame].astype(int)
            mouth = pictures[frame, (y1 + 2 * y2) // 3 : y2, x1:x2]
            # The head may have turned, so compare with the best of the nearby places.
            before = pictures[frame - 2, max(0, y1 - 2) : y2 + 3, max(0, x1 - 12) : x2 + 12]
            places = np.lib.stride_tricks.sliding_window_view(before, mouth.shape)
            change.append(np.abs(places - mouth).mean(axis=(2, 3)).min())
        speaks = active[person, whole[whole >= 2]]
        scores.append(roc_auc_score(speaks, change))
        assert np.mean(np.array(change)[~speaks] > 0.1) > 0.95
    assert np.mean(scores) > 0.65


def test_a_fifth_of_speech_is_out_of_view_and_position_tells_nothing(tmp_path):
    render(tmp_path, Options(sessions=[12], seconds=1200, media=False))
    boxes = np.hstack([files.face_boxes(tmp_path, 12, FRAMES, clip) for clip in range(20)])[3:]
    active = np.hstack([files.speaking(tmp_path, 12, FRAMES, clip) for clip in range(20)])[3:]
    seen = ~np.isnan(boxes[..., 0])
    assert 1 - seen[active].mean() == pytest.approx(0.2, abs=0.01)
    centres = boxes[..., 0] + boxes[..., 2]
    off_centre = np.abs(centres - np.nanmean(centres))
    moved = np.abs(np.diff(centres, prepend=centres[:, :1]))
    for cue in (off_centre, moved):
        known = ~np.isnan(cue)
        assert roc_auc_score(active[known], cue[known]) == pytest.approx(0.5, abs=0.04)


def test_cuts_tell_nothing():
    rng = np.random.default_rng(0)
    speaking = made_up_timing(60_000, rng)[1]
    takes = [drawn_take(seed) for seed in range(2)]
    shown = perform(takes, speaking, rng)
    frames = np.arange(len(speaking))
    age = frames - np.maximum.accumulate(frames * shown.cut)
    jolt = np.abs(np.diff(shown.shift, axis=0, prepend=0)).sum(axis=1)
    for cue in (age, shown.take, jolt):
        assert roc_auc_score(speaking, cue) == pytest.approx(0.5, abs=0.05)
    assert np.array_equal(np.isin(shown.frame, takes[0].speech), speaking)
    steps = np.diff(shown.frame)[~shown.cut[1:]]
    assert set(steps[speaking[1:][~shown.cut[1:]]]) == {1}
    assert set(steps) == {-1, 1}


@pytest.mark.parametrize("degrees", [-70, -20, 0, 45])
def test_the_ears_hear_a_voice_from_its_direction(degrees):
    rng = np.random.default_rng(0)
    room, voice = Room(Options(), rng), rng.standard_normal((1, 32_000), np.float32)
    silence = np.zeros(room.lead_in + 32_000, np.float32)
    left, right = room.hear(silence[:32_000], voice, np.full((1, 40), degrees), silence)[4:]
    cross = np.fft.rfft(left) * np.fft.rfft(right).conj()
    lags = np.fft.fftshift(np.fft.irfft(cross / np.abs(cross), 320_000))
    late_s = (lags.argmax() - 160_000) / 160_000
    assert late_s == pytest.approx(0.16 * np.sin(np.radians(degrees)) / 343, abs=2e-5)
    assert degrees * (decibels(right) - decibels(left)) >= 0


@pytest.mark.parametrize("rt60_s", [0.3, 0.6])
def test_reverberation_time(rt60_s):
    room = Room(Options(rt60_s=rt60_s), np.random.default_rng(0))
    silence = np.zeros(room.lead_in + 16_000, np.float32)
    click = np.eye(1, 16_000, 800, dtype=np.float32)
    sound = room.hear(silence[:16_000], click, np.zeros((1, 20)), silence)[:, 800:].reshape(
        6, -1, 800
    )
    assert decibels(sound[:, 1]) - decibels(sound[:, 3]) == pytest.approx(6 / rt60_s, rel=0.15)


def test_no_face_is_in_two_splits(data):
    cast = RecordedCast(data, seed=0)

    def talkers(sessions):
        takes = [seat[0] for session in sessions for seat in cast.guests(session, 3)]
        return {take.pictures.args[0].name.partition("_")[0] for take in takes}

    assert talkers([4, 5]) == {"s1", "s2"}
    assert talkers([12]) == {"s26"}
    assert talkers([1, 2, 3]) == {"s25", "uA", "uB", "uC", "uD", "uE", "uF"}
