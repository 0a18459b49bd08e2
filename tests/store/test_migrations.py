import json

import pytest

from floorcast.corpora.recording import Corpus
from floorcast.formats.files import write_json
from floorcast.store.runs import Run
from floorcast.store.store import write_store
from floorcast.training.recipe import load_recipe
from tests.trees import snapshot


@pytest.mark.parametrize(("version", "meaning"), [(1, "time-shifted"), (2, "delayed")])
def test_a_stored_delay_keeps_its_meaning(tmp_path, version, meaning):
    recipe = load_recipe("oracle-screen").model_dump(mode="json")
    write_json(tmp_path / "run.json", {"format_version": version, "recipe": recipe, "features": {}})
    before = snapshot(tmp_path)
    conditions = Run(tmp_path).recipe.conditions
    assert conditions["delayed"]["model"]["branches"]["people"]["gets"] == meaning
    assert conditions["per-person"] == recipe["conditions"]["per-person"]
    assert snapshot(tmp_path) == before


def test_a_store_keeps_its_label_check(tmp_path):
    check = {"passed": True, "message": "all rows agree"}
    store = write_store(tmp_path, Corpus("easycom", [], {"audit": check}))
    assert store.facts == {"label_check": check}


def test_a_run_of_format_1_resumes_and_is_not_rewritten(command, cli, tmp_path):
    run = tmp_path / "run"
    cli(*command(run))
    index = json.loads((run / "run.json").read_text())
    del index["recipe"]["base_job"]
    kept = ("store", "store_from_run", "recipe", "features", "recordings", "base")
    write_json(run / "run.json", {"format_version": 1} | {key: index[key] for key in kept})
    (run / "recipe.toml").write_text("# as it was\n" + (run / "recipe.toml").read_text())
    before = snapshot(run, skip=["report.html"])
    cli(*command(run))
    assert snapshot(run, skip=["report.html"]) == before
