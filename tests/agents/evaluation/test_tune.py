import json

import pytest

import floorcast
from floorcast.integrations.pipecat import FloorcastTurns


def test_slow_callers_get_a_more_patient_model(cli, write_calls, tmp_path):
    calls, folder = write_calls(4, turns=6, holds_s=(0.3, 3.6), gap_s=0.8), tmp_path / "tuned"
    assert "before" in cli("tune", calls, "--wearer", 1, "--cut-offs", 5, "-o", folder).out
    tuning = json.loads((folder / "model.json").read_text())["source"]["tuning"]
    assert tuning["after"]["cut_off_percent"] < tuning["before"]["cut_off_percent"] - 10
    cli(
        "evaluate", calls, "--wearer", 1, "--model", folder, "--no-peers", "-o", tmp_path / "a.json"
    )
    assert json.loads((tmp_path / "a.json").read_text())["cut_off_percent"] <= 10
    settings = FloorcastTurns(model=floorcast.load(folder)).policy.settings
    assert settings.model_dump(include=set(tuning["policy"])) == tuning["policy"] != {}


def test_the_defaults_stay_where_tuning_does_not_help(cli, write_calls, tmp_path):
    calls = write_calls(3, turns=6, holds_s=(0.22, 0.24))
    assert "keeps the defaults" in cli("tune", calls, "--wearer", 1, "-o", tmp_path / "tuned").out
    tuned, bundled = (
        model.predict(calls / "0.wav", 1)
        for model in map(floorcast.load, (tmp_path / "tuned", None))
    )
    assert tuned.enter.tolist() == bundled.enter.tolist()


@pytest.mark.parametrize(
    ("options", "cause"), [([], "too few turns"), (["--delay=1", "--cut-offs=5"], "not both")]
)
def test_what_cannot_be_tuned_is_refused(refused, write_calls, tmp_path, options, cause):
    assert cause in refused("tune", write_calls(2), "--wearer", 1, *options, "-o", tmp_path / "m")
    assert not (tmp_path / "m").exists()
