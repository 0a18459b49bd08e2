import numpy as np
import pytest
import torch

from floorcast.models.readout import Readout, remove_running_mean
from floorcast.models.ridge import Series, fit_readout

ROWS, SIZE = 1500, 48


@pytest.mark.parametrize("seed", range(3))
def test_the_running_mean_is_that_of_the_valid_rows_so_far(seed):
    rng = np.random.default_rng(seed)
    values, valid = rng.standard_normal((1, 40, 3), np.float32), rng.random((1, 40)) < 0.7
    sums, parts = torch.zeros(1, 4), []
    for block in np.split(np.arange(40), [1, 13]):
        given = torch.tensor(values[:, block]), torch.tensor(valid[:, block]).float()
        part, sums = remove_running_mean(*given, sums, 8)
        parts.append(part[0])
    for row in np.flatnonzero(valid[0]):
        weights = valid[0, : row + 1] * np.exp(-np.arange(row, -1, -1) / 8)
        mean = np.average(values[0, : row + 1], 0, weights)
        np.testing.assert_allclose(torch.cat(parts)[row], values[0, row] - mean, atol=1e-5)


def session(rng, kind):
    """Slow targets, and states with an offset and a drift that a careless fit would memorise."""
    targets = rng.standard_normal((ROWS // 5, 6)).repeat(5, 0)
    states = rng.standard_normal((ROWS, SIZE)) + 3 * rng.standard_normal(SIZE)
    states += 0.1 * rng.standard_normal((ROWS, SIZE)).cumsum(0)
    if kind == "linear":
        states[:, 0] += targets[:, 0]
    elif kind == "quadratic":
        states[:, 0] += 4 * (targets[:, 0] > 0) * rng.choice([-1, 1], ROWS)
    return torch.tensor(states).float(), torch.tensor(targets).float()


def evidence_on_a_new_session(seed, kind):
    rng, everywhere, readout = np.random.default_rng(seed), np.ones(ROWS, bool), Readout(SIZE, 4)
    series = [
        Series(states.__getitem__, everywhere, everywhere, np.full(ROWS, at % 4), targets)
        for at, (states, targets) in enumerate(session(rng, kind) for _ in range(6))
    ]
    fit_readout(readout, series, None)
    states, targets = session(rng, kind)
    sums = torch.zeros(1, Readout.state_width(4))
    return readout(states[None], torch.ones(1, ROWS), sums)[0][0], targets


@pytest.mark.parametrize("seed", range(8))
def test_states_that_know_nothing_give_no_evidence(seed):
    assert not evidence_on_a_new_session(seed, "nothing")[0].any()


@pytest.mark.parametrize("kind", ["linear", "quadratic"])
@pytest.mark.parametrize("seed", range(2))
def test_a_signal_is_found_in_a_session_that_it_never_saw(seed, kind):
    evidence, targets = evidence_on_a_new_session(seed, kind)
    assert abs(np.corrcoef(evidence[:, 0], targets[:, 0])[0, 1]) > 0.4
