import numpy as np
import pytest

from floorcast.store.runs import Run
from floorcast.store.store import Store
from tests.factories import small_store
from tests.states import plant_states


@pytest.fixture
def store(tmp_path):
    return small_store(tmp_path / "store", seconds=10)


def states_file(folder, name="talk1", **changes):
    rows = np.array([7, 3, 49, 20])
    states = np.arange(4 * 4 * 6, dtype=np.float16).reshape(4, 4, 6)
    arrays = {"rows": rows, "states": states, "phase": rows % 10 + 1} | changes
    folder.mkdir(exist_ok=True)
    np.savez(folder / f"{name}.npz", **{k: v for k, v in arrays.items() if v is not None})
    return arrays


def test_missing_rows_and_recordings_are_not_valid(store, tmp_path, cli):
    given = states_file(tmp_path / "states", valid=[1, 1, 1, 0])
    cli("extract", store.path, "omni-import", f"--set=source={tmp_path / 'states'}")
    arrays = store.arrays("omni", "talk1")
    assert np.flatnonzero(arrays["valid"]).tolist() == [3, 7, 49]
    assert np.array_equal(arrays["states"][[7, 3, 49]], given["states"][:3])
    assert arrays["phase"][[7, 3, 49]].tolist() == [8, 4, 10]
    assert not Store(store.path, sealed=False).arrays("omni", "talk5")["valid"].any()
    assert store.feature("omni").origin == "imported"


@pytest.mark.parametrize("numbering", [np.arange(10), np.arange(1, 11) / 5, np.arange(1, 11) * 200])
def test_phases_keep_their_order_in_any_numbering_across_files(store, tmp_path, cli, numbering):
    for name, part in [("talk0", slice(0, 6)), ("talk1", slice(6, 10))]:
        rows = np.arange(10)[part]
        states_file(
            tmp_path / "states",
            name,
            rows=rows,
            states=np.ones((len(rows), 6)),
            phase=numbering[part],
        )
    cli("extract", store.path, "omni-import", f"--set=source={tmp_path / 'states'}")
    phases = store.arrays("omni", "talk0")["phase"] + store.arrays("omni", "talk1")["phase"]
    assert phases[:10].tolist() == list(range(1, 11))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"rows": [7, 3, 50, 20]}, "row 50, but the rows of talk1 are 0 to 49"),
        ({"rows": [7, 3, -1, 20]}, "whole numbers from 0"),
        ({"rows": [0.2, 0.4, 0.6, 0.8]}, "whole numbers from 0"),
        ({"rows": [7, 3, 7, 20]}, "names a row twice"),
        ({"phase": None}, "has no array `phase`; it has rows, states"),
        ({"phase": [1, 2, 3]}, "`phase` must be numbers of shape [N] with N = 4"),
        ({"states": np.full((4, 4, 6), np.nan)}, "row 7 is valid, but has NaN"),
        ({"states": np.ones((4, 4, 5))}, "shapes differ"),
        ({"valid": np.array([{}] * 4)}, "not an .npz of plain arrays"),
        ({"name": "Session_1"}, "the store has no recording Session_1"),
    ],
)
def test_a_bad_file_is_named_and_earlier_states_are_kept(
    store, tmp_path, cli, refused, changes, cause
):
    command = ("extract", store.path, "omni-import", f"--set=source={tmp_path / 'states'}")
    states_file(tmp_path / "states", "talk0")
    cli(*command)
    earlier = store.feature("omni")
    states_file(tmp_path / "states", **changes)
    assert cause in refused(*command)
    assert store.feature("omni") == earlier


def test_one_run_reads_any_number_of_named_states(store, tmp_path, cli):
    states_file(tmp_path / "states")
    cli("extract", store.path, "omni-import", "--as=theirs", f"--set=source={tmp_path / 'states'}")
    plant_states(store)
    changes = [
        "--set=model.branches.states.feature=omni",
        "--set=model.branches.more.kind=states",
        "--set=model.branches.more.feature=theirs",
    ]
    cli("run", "timing", "--store", store.path, *changes, "-o", tmp_path / "run")
    assert {"omni", "theirs"} <= set(Run(tmp_path / "run").features)
