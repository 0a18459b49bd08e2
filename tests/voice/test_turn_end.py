"""The sound of a turn's end moves the ten horizons, checked row by row in plain Python."""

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
from tests.runtime.test_predict import CALL

WEIGHTS = {"final": 0.5, "distilled": 0.5, "offset": 0.3, "pair_horizons": 0.4}
call = functools.cache(lambda: load_sound(CALL))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The bundled networks, deaf to prosody and with WEIGHTS."""

    def weighted(weights):
        folder = shutil.copytree(BUNDLED, tmp_path_factory.mktemp("weights") / "model")
        index = json.loads((folder / "model.json").read_text())
        index["stages"]["turn-end"] = weights
        (folder / "model.json").write_text(json.dumps(index))
        return floorcast.load(folder)

    return weighted({}), weighted(WEIGHTS)


def expected_probs(deaf, complete, timing):
    """`complete` has each side's log-odds of a complete phrase."""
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
        wanted = timing * own + complete[paused][row] + WEIGHTS["offset"]
        for horizon in probs[row]:
            horizon[2 - paused] *= math.exp(wanted - own)
            horizon[1:] *= (1 - horizon[0]) / horizon[1:].sum()
        pauses.add(paused)
    assert pauses == {0, 1}
    return probs


@pytest.mark.parametrize(("mode", "timing"), [("pair", WEIGHTS["pair_horizons"]), ("group", 1)])
def test_each_sides_prosody_moves_the_horizons_in_its_pauses(models, mode, timing):
    deaf, hearing = (model.stream(mode=mode).push(*call()) for model in models)
    exchanged = models[0].stream().push(*call()[::-1])
    complete = [logit(forecast.extras["complete"]) for forecast in (exchanged, deaf)]
    np.testing.assert_allclose(hearing.probs, expected_probs(deaf, complete, timing), atol=1e-4)


def test_a_flag_has_no_prosody(models):
    phrase_and_pause = np.pad(call()[1, :32_000], (0, 48_000))
    rows = np.split(np.tile(phrase_and_pause, 2), 50)

    def flagged(model):
        stream = model.stream()
        return Forecast.join([stream.push(row, 14 <= i < 20 or None) for i, row in enumerate(rows)])

    deaf, hearing = map(flagged, models)
    complete = [np.zeros(len(rows)), logit(deaf.extras["complete"])]
    expected = expected_probs(deaf, complete, WEIGHTS["pair_horizons"])
    np.testing.assert_allclose(hearing.probs, expected, atol=1e-4)


def test_a_wearer_who_only_listens_is_handed_no_turn(models):
    deaf, hearing = (model.stream().push(call()[1]) for model in models)
    np.testing.assert_allclose(hearing.probs, deaf.probs, atol=1e-6)


def test_a_first_flag_may_come_within_a_row():
    stream, silence = floorcast.load().stream(), np.zeros(3200 + 960)
    rows = Forecast.join([stream.push(silence), stream.push(silence, True)])
    assert np.flatnonzero(rows.extras["ticks"][..., 0] > 0.5).tolist() == list(range(13, 20))


def test_an_outside_score_moves_the_horizons():
    now = floorcast.load().stream().push(*call()).now > 0.5
    row = next(
        row for row in np.flatnonzero(~now.any(axis=1)) if now[row - 1, 1] and now[:row, 0].any()
    )

    def probs(score):
        stream = floorcast.load().stream()
        stream.push(*call()[:, : 3200 * row])
        stream.push_turn_score(score)
        return stream.push(*call()[:, 3200 * row : 3200 * (row + 1)]).probs[0]

    done, going_on = probs(0.95), probs(0.05)
    assert (done[:, 1] > going_on[:, 1]).all()
    np.testing.assert_allclose(done[:, 0], going_on[:, 0])
