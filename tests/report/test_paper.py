import json
from xml.etree import ElementTree

import numpy as np
import pytest

from floorcast.report.results import Results
from floorcast.training.provenance import write_provenance
from tests.report.runs import make_run, make_store

LABEL = "Ours_50% $x$ & <b>"


@pytest.fixture
def runs(tmp_path):
    store = make_store(tmp_path / "store", select=2)
    for name, skills in {"theirs": {"a": 0.5}, "ours": {"a": 1, "b": 2}}.items():
        run = make_run(tmp_path / name, store, skills, seeds=[0, 1])
        run.index |= {"recordings": "made-up", "base": None}
        for job in run.jobs:
            run.checkpoint(job).touch()
        write_provenance(run, store)
    return tmp_path / "theirs", tmp_path / "ours"


def test_the_table_has_labels_spreads_and_differences(cli, runs, tmp_path):
    paper = tmp_path / "paper"
    cli("report", runs[0], f"{runs[1]}:b", "--paper", paper, "--label", f"b={LABEL}")
    ours, theirs = (
        [line.value for line in Results(r).lines(c)] for r, c in zip(runs[::-1], "ba", strict=True)
    )
    row = next(line for line in (paper / "table.tex").read_text().splitlines() if "Ours" in line)
    assert row.startswith(r"Ours\_50\% \$x\$ \& \textless{}b")
    assert rf"{np.mean(ours):.2f} $\pm$ {np.std(ours, ddof=1):.2f}" in row
    assert rf"\textbf{{{np.mean(ours) - np.mean(theirs):+.2f} [" in row
    for name in ("horizons", "events"):
        assert (paper / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert ElementTree.parse(paper / f"{name}.svg").getroot().get("width") == "237.6pt"
    facts = json.loads((paper / "methods.json").read_text())
    assert (facts["looks"], facts["splits"]["select"]["recordings"]) == ([], 2)
    assert facts["conditions"][1]["recipe"] in (paper / "methods.md").read_text()


def test_a_label_for_a_condition_that_is_not_shown_is_refused(refused, runs, tmp_path):
    arguments = "report", runs[0], "--paper", tmp_path / "paper"
    assert "not among" in refused(*arguments, "--label", f"{runs[1]}:b=Ours")
    assert not (tmp_path / "paper").exists()
