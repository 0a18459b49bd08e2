import pytest

from floorcast.studies.visible_speakers.reports.visible_speakers import oracle_gap_share


def test_the_share_of_the_oracle_gap(results):
    found = results({"audio": 1, "learned": 1.5, "aggregate-visible": 2}, study="visible-speakers")
    audio, learned, oracle = (found.mean(name, horizon="0.2") for name in found.run.conditions)
    share = oracle_gap_share(found, "learned")
    assert share.value == pytest.approx((learned - audio) / (oracle - audio))
    assert 0 < share.low < share.value < share.high < 1


def test_the_share_is_undefined_without_a_gap(results):
    found = results({"audio": 1, "learned": 1.5, "aggregate-visible": 1}, study="visible-speakers")
    assert oracle_gap_share(found, "learned") is None
