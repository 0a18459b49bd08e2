"""What is heard at a turn's end moves `enter` and the horizons, checked in plain Python."""

import functools
import json
import math
import shutil

import numpy as np
import pytest
from scipy.special import logit

import floorcast
from floorcast.frontend.media_rows import load_sound
from floorcast.runtime.manifest import BUNDLED
from floorcast.timeline.forecast import Forecast
from floorcast.voice.punctuation import Punctuation
from tests.runtime.test_predict import CALL

WEIGHTS = {
    "sound": 0.7,
    "offset": 0.3,
    "pair_timing": 0.6,
    "pair_horizons": 0.4,
    "punctuation": 0.5,
}
call = functools.cache(lambda: load_sound(CALL))


@functools.cache
def pause_rows():
    """The first silent rows after others' speech, once the wearer has spoken."""
    now = floorcast.load().stream().push(*call()).now > 0.5
    silent = np.flatnonzero(~now.any(axis=1))
    return [row for row in silent if now[row - 1, 1] > now[row - 1, 0] and now[:row, 0].any()]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The bundled networks, with timing alone and with WEIGHTS."""

    def weighted(weights):
        folder = shutil.copytree(BUNDLED, tmp_path_factory.mktemp("weights") / "model")
        index = json.loads((folder / "model.json").read_text())
        index["stages"]["turn-end"] = weights
        (folder / "model.json").write_text(json.dumps(index))
        return floorcast.load(folder)

    return weighted({}), weighted(WEIGHTS)


def expected_probs(deaf, complete, timing):
    """`complete` has the log-odds that the sound adds in others' pauses."""
    probs, last, pauses = deaf.probs.astype(float), {}, set()
    for row, now in enumerate(deaf.now > 0.5):
        last |= {side: row for side in (0, 1) if now[side]}
        if now.any() or len(last) < 2 or last[0] == last[1]:
            continue
        paused = max(last, key=last.get)
        goes_on, takes_over, silent = 0, 0, 1
        for horizon in probs[row]:
            goes_on += silent * horizon[1 + paused]
            takes_over += silent * horizon[2 - paused]
            silent *= horizon[0]
        own = math.log(takes_over / goes_on)
        wanted = timing * own + paused * complete[row]
        for horizon in probs[row]:
            horizon[2 - paused] *= math.exp(wanted - own)
            horizon[1:] *= (1 - horizon[0]) / horizon[1:].sum()
        pauses.add(paused)
    assert pauses == {0, 1}
    return probs


@pytest.mark.parametrize("mode", ["pair", "group"])
def test_the_sound_moves_the_horizons_in_others_pauses(models, mode):
    deaf, hearing = (model.stream(mode=mode).push(*call()) for model in models)
    pair = mode == "pair"
    complete = WEIGHTS["sound"] * logit(hearing.extras["complete"]) + pair * WEIGHTS["offset"]
    expected = expected_probs(deaf, complete, WEIGHTS["pair_horizons"] if pair else 1)
    np.testing.assert_allclose(hearing.probs, expected, atol=1e-4)


def test_enter_is_the_weighted_sum_after_others_speech(models):
    deaf, hearing = (model.stream().push(*call()) for model in models)
    rows = pause_rows()
    expected = WEIGHTS["pair_timing"] * logit(deaf.enter) + WEIGHTS["offset"]
    expected += WEIGHTS["sound"] * logit(hearing.extras["complete"])
    np.testing.assert_allclose(logit(hearing.enter)[rows], expected[rows], atol=1e-3)
    assert np.ptp(hearing.extras["complete"][rows]) > 0.3


@pytest.mark.parametrize("seed", range(3))
def test_how_a_turn_sounded_depends_on_neither_the_future_nor_the_chunks(seed):
    rng, model = np.random.default_rng(seed), floorcast.load()
    whole, rows = model.stream().push(*call()), rng.choice(pause_rows()) + 1
    sound = call().copy()
    sound[:, rows * 3200 :] = rng.uniform(-0.5, 0.5, sound[:, rows * 3200 :].shape)
    stream, cuts = model.stream(), np.sort(rng.integers(sound.shape[1], size=40))
    changed = Forecast.join([stream.push(*part) for part in np.split(sound, cuts, axis=1)])
    np.testing.assert_allclose(changed.enter[:rows], whole.enter[:rows], atol=1e-4)
    assert not np.allclose(changed.enter[rows:], whole.enter[rows:], atol=0.1)


def in_a_pause(model, *transcripts):
    """A stream that was told these early in a pause."""
    stream, start = model.stream(), 3200 * (pause_rows()[0] + 1)
    stream.push(*call()[:, :start])
    for text, final in transcripts:
        stream.push_words(text, final=final)
    return stream


def added_by_marks(model, *transcripts):
    """To the logit of `enter`, beyond what the same words give without their marks."""
    bare = [(text.rstrip(".,?。"), final) for text, final in transcripts]
    rows = [in_a_pause(model, *own).push(np.zeros(3200)) for own in (transcripts, bare)]
    return logit(rows[0].enter[0]) - logit(rows[1].enter[0])


@pytest.mark.parametrize("final", [True, False])
def test_closing_marks_raise_enter_and_open_ones_lower_it(models, final):
    question, stop, comma, dots = (
        added_by_marks(models[1], (f"for two people{mark}", final))
        for mark in ("?", ".", ",", "...")
    )
    assert question > stop > 0.1
    assert max(comma, dots) < -0.1


def test_a_final_transcript_adds_its_mark_to_the_interim_one(models):
    alone = added_by_marks(models[1], ("for two people?", True))
    later = added_by_marks(models[1], ("for two", False), ("for two people?", True))
    same = added_by_marks(models[1], ("for two people", False), ("for two people?", True))
    assert [later, same] == pytest.approx([alone, alone], abs=1e-3)


@pytest.mark.parametrize(("mark", "most"), [("", 0), (".", 0.05)])
def test_a_recogniser_that_never_or_always_closes_says_nothing_by_it(mark, most):
    punctuation = Punctuation()
    cues = [punctuation.follow(f"some words{mark}", False) for _ in range(40)]
    assert abs(cues[-1]) <= most


def test_a_peek_tells_of_a_transcript_before_the_next_row_and_changes_nothing(models):
    peeked, plain = (in_a_pause(models[1], ("is that right?", True)) for _ in range(2))
    assert peeked.peek().enter > in_a_pause(models[1], ("is that right,", True)).peek().enter
    assert in_a_pause(models[1]).peek().enter is None
    assert np.array_equal(*(own.push(np.zeros(6400)).enter for own in (peeked, plain)))


def test_a_wearer_who_only_listens_is_handed_no_turn(models):
    deaf, hearing = (model.stream().push(call()[1]) for model in models)
    np.testing.assert_allclose(hearing.probs, deaf.probs, atol=1e-6)


def test_a_first_flag_may_come_within_a_row():
    stream, silence = floorcast.load().stream(), np.zeros(3200 + 960)
    rows = Forecast.join([stream.push(silence), stream.push(silence, True)])
    assert np.flatnonzero(rows.extras["ticks"][..., 0] > 0.5).tolist() == list(range(13, 20))


def test_an_outside_score_moves_the_horizons():
    row = pause_rows()[0]

    def probs(score):
        stream = floorcast.load().stream()
        stream.push(*call()[:, : 3200 * row])
        stream.push_turn_score(score)
        return stream.push(*call()[:, 3200 * row : 3200 * (row + 1)]).probs[0]

    done, going_on = probs(0.95), probs(0.05)
    assert (done[:, 1] > going_on[:, 1]).all()
    np.testing.assert_allclose(done[:, 0], going_on[:, 0])
