import numpy as np
import pytest

import floorcast
from floorcast import extend, registry, research
from floorcast.formats.transcripts import write_rttm
from tests.factories import small_store
from tests.meta_device import check_one_device
from tests.states import plant_states

SMALL = {"embedding": 16, "hidden": 16}


@pytest.mark.parametrize("kind", registry.names("bases"))
def test_every_base_is_causal_and_the_same_in_any_blocks(kind):
    assert extend.check_causal(registry.find("bases", kind).Base, SMALL, {"x.y": (3, 2)}) is None


def test_the_transformer_learns_exports_and_carries_a_residual(tmp_path):
    store = small_store(tmp_path / "store", seconds=50)
    network = SMALL | {"inputs": ["activity.ticks"], "working_rows": 4, "heads": 2, "dropout": 0}
    quick = {"scoring": {"resamples": 100}, "modes": ["group"], "seeds": [0]}
    changes = quick | {
        "model": {"base": network},
        "training": {"epochs": 2, "learning_rate": 5e-3},
        "batches": {"context": 8, "windows": 4},
    }
    run = research.run("base-train-lstr", store.path, tmp_path / "run", changes)
    assert research.Results(run).mean("base", "map", "0.2") > 60
    check_one_device(run)
    talk, view = next(run.views(store, "select"))
    own = run.forecast(run.jobs[0], talk, view).probs
    research.export(run.path, tmp_path / "model")
    write_rttm(tmp_path / "a.rttm", "a", talk.speech)
    model = floorcast.load(tmp_path / "model")
    live = model.predict(tmp_path / "a.rttm", view.wearer, mode="group", duration=50)
    np.testing.assert_allclose(live.probs, own, atol=1e-4)
    plant_states(store)
    changes = quick | {"base": str(run.path), "only": "fused"}
    fused = research.run("stage-one", store.path, tmp_path / "one", changes)
    np.testing.assert_allclose(fused.forecast(fused.jobs[0], talk, view).probs, own, atol=1e-5)
