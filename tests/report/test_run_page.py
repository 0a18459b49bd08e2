import dataclasses
import html
import re
import shutil

import numpy as np
import pytest

from floorcast.corpora.recording import Clip, speaker_views
from floorcast.formats.media import write_sound
from floorcast.metrics.results import Line, read_metrics, write_metrics
from floorcast.report.results import Results
from floorcast.report.tables import Table
from floorcast.store.ledger import declare_look, looks, open_test
from floorcast.studies.easycom.reports.base import RELEASED_INPUTS
from floorcast.timeline.rows import Word
from floorcast.timeline.windows import find_windows
from tests.report.runs import MARKUP, make_run, make_store

STAGE_ONE = {"frozen": 1, "fused": 2, "control": 1.1}
TESTED = ("calibration", "select", "test")


@pytest.fixture
def markdown(cli, tmp_path):
    def report(*runs):
        cli("report", *(run.path for run in runs), "-o", tmp_path / "tables.md")
        return (tmp_path / "tables.md").read_text()

    return report


@pytest.fixture(scope="module")
def stage_one(store, tmp_path_factory):
    path = tmp_path_factory.mktemp("runs") / "one"
    pairs = [("fused", "control"), ("fused", "frozen")]
    settings = {"study": "stage-one", "comparisons": pairs, "epochs": {"frozen": 0}}
    return make_run(path, store, STAGE_ONE, **settings)


def row(text, name):
    """The cells of the first Markdown row that starts with `name`."""
    return re.search(rf"^\| {re.escape(name)} \| (.*) \|$", text, re.M)[1].split(" | ")


def test_the_study_table_holds_the_means_of_metrics_csv(stage_one, markdown):
    wanted = ("select", "causal_valid", "ap_wearer", "0.2")
    lines = [line for line in read_metrics(stage_one.path / "metrics.csv") if line[2:6] == wanted]
    means = [np.mean([line.value for line in lines if line.condition == c]) for c in STAGE_ONE]
    text = markdown(stage_one)
    assert row(text, "Metric") == list(STAGE_ONE)
    assert row(text, "0.2-s wearer AP, causal-valid") == [f"{mean:.3f}" for mean in means]
    assert "reported" not in text
    assert "no understanding of yielding" in text


def test_the_command_writes_the_page_and_prints_the_verdict(stage_one, cli):
    printed = cli("report", stage_one.path).out
    assert "The global state adds to the base" in printed
    page = (stage_one.path / "report.html").read_text()
    for title in ("Differences over horizons", "Reliability", "Cumulative incidence", "tuned rule"):
        assert title in page
    assert not re.search(r"\b(nan|None)\b", page)


def test_stage_two_keeps_its_references_and_names_unequal_budgets(
    stage_one, store, markdown, tmp_path
):
    skills = {"fused": 2.5, "fused-continued": 2.5}
    settings = {"study": "stage-two", "base": str(stage_one.path), "start_from": "fused"}
    two = make_run(tmp_path / "two", store, skills, **settings)
    text = markdown(two)
    assert row(text, "Metric") == ["frozen", "stage-one fused", "stage-one control", *skills]
    assert "had 4 epochs (40 steps); fused and fused-continued had 8 epochs (80 steps)" in text
    assert "No gain is claimed for fine-tuning" in text
    assert "Stage two is exploratory" in text

    together = markdown(stage_one, two).partition("# one")[0]
    gain = Results(two).mean("fused") - Results(stage_one).mean("frozen")
    assert row(together, "two/fused")[-1].startswith(f"{gain:+.2f} [")
    assert "Budgets are unequal" in together


def test_runs_on_other_rows_are_not_paired(stage_one, markdown, tmp_path):
    other = make_run(tmp_path / "other", make_store(tmp_path / "store", select=1), {"model": 1})
    assert row(markdown(stage_one, other), "other/model")[-1] == "not paired"


@pytest.mark.parametrize("synthetic", [False, True])
def test_reported_figures_stand_only_beside_real_easycom(markdown, tmp_path, synthetic):
    store = make_store(tmp_path / "store", "easycom", {"synthetic": synthetic}, select=1)
    skills = {"audio": 1, "aggregate-visible": 2}
    text = markdown(make_run(tmp_path / "run", store, skills, study="oracle-screen", seeds=[0]))
    assert ("| audio, reported | 72.579 | 59.846 |" in text) != synthetic
    assert ("is not evidence" in text) == synthetic


def test_the_released_base_is_checked_and_looks_are_counted(markdown, tmp_path):
    facts = {"released": True, "caveats": ["Gaps are unknown."]}
    store = make_store(tmp_path / "store", "easycom", facts, select=1)
    declare_look(store, "an earlier study")
    settings = {
        "study": "base",
        "seeds": [0],
        "base": "released.pth",
        "model": {"base": {"inputs": sorted(RELEASED_INPUTS)}},
        "features": {"egospeak-rgb": {"kind": "egospeak-rgb"}},
    }
    text = markdown(make_run(tmp_path / "run", store, {"base": 1}, **settings))
    assert "61.155 is not checked" in text

    store = open_test(store, "base")
    run = make_run(tmp_path / "run", store, {"base": 1}, splits=TESTED, **settings)
    text = markdown(run)
    ours, reported, difference = map(float, row(text, "Mean offset AP"))
    assert (reported, difference) == (38.024, pytest.approx(ours - 38.024, abs=0.002))
    for said in ("does not match", "2 looks, 1 of them declared", "Gaps are unknown", "Session 12"):
        assert said in text

    lines = read_metrics(run.path / "metrics.csv")
    write_metrics(run.path / "metrics.csv", [line._replace(value=61.1554) for line in lines])
    assert "matches the reported 61.155" in markdown(run)
    assert len(looks(store)) == 2


def test_each_mode_is_reported_apart(markdown, tmp_path):
    def every_view(made):
        return dataclasses.replace(made, views=speaker_views("ABC"))

    store = make_store(tmp_path / "store", change=every_view, select=1)
    run = make_run(tmp_path / "run", store, {"model": 1}, modes=["group", "pair"], seeds=[0])
    pair = markdown(run).partition("# run, pair view")[2]
    assert row(pair, "model")[1] == f"{Results(run, mode='pair').mean('model'):.3f}"
    assert Results(run, mode="pair").mean("model") != Results(run).mean("model")


def test_opportunity_results_are_marked_provisional(store, markdown, tmp_path):
    talk = store.recording("talk1")
    starts = find_windows(talk.labels(talk.views[0]), "entry").start
    lines = [f"talk1,{(start + 1) / 5},ENTRY,yes,model,tiny\n" for start in starts]
    (tmp_path / "a.csv").write_text("recording,time_s,kind,label,source,author\n" + "".join(lines))
    scoring = {"resamples": 100, "annotations": str(tmp_path / "a.csv")}
    run = make_run(tmp_path / "run", store, {"model": 1}, scoring=scoring, seeds=[0])
    table = markdown(run).partition("Entry at opportunities (provisional): false rate")[2]
    value = Results(run).mean("model", "opportunity_false_entry_at_80")
    assert row(table, "model")[1].startswith(f"{value:.1f} ")
    assert "have not passed an audit" in table


def test_one_hot_targets_have_no_yield_section(markdown, tmp_path):
    def one_hot(made):
        classes = made.labels(made.views[0]).classes
        return dataclasses.replace(made, speech=None, words=[], arrays={"classes": classes})

    store = make_store(tmp_path / "store", change=one_hot, select=1)
    text = markdown(make_run(tmp_path / "run", store, {"model": 1}, seeds=[0]))
    assert "There are no yield scores" in text
    assert ("**Entry:" in text, "**Yield:" in text) == (True, False)


def test_a_run_away_from_its_store_is_still_reported(markdown, tmp_path):
    run = make_run(tmp_path / "run", make_store(tmp_path / "store", select=1), {"model": 1})
    shutil.rmtree(tmp_path / "store")
    text = markdown(run)
    assert "The store was not found" in text
    assert row(text, "model")[1] == f"{Results(run).mean('model'):.3f}"


def test_a_perceiver_gets_its_metrics(store, cli, tmp_path):
    run = make_run(tmp_path / "run", store, {"model": 1}, task="listener", splits=["calibration"])
    (run.path / "metrics.csv").unlink()
    lines = [Line("model", seed, "select", "full", "auc", "", 90 + seed, 7, "") for seed in (0, 1)]
    write_metrics(run.path / "metrics.csv", lines)
    cli("report", run.path)
    page = html.unescape((run.path / "report.html").read_text())
    assert "| model | select | auc |  | 90.500 | 0.707 | 7 |" in page


def test_bad_requests_are_named(stage_one, refused, tmp_path):
    assert "is not a run" in refused("report", tmp_path)
    assert "no scores on test" in refused("report", stage_one.path, "--split", "test")
    assert ".html, .md or .tex" in refused("report", stage_one.path, "-o", tmp_path / "a.pdf")
    shutil.copy(stage_one.path / "run.json", tmp_path)
    assert "unfinished" in refused("report", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["run.json"]


def test_text_stays_text_in_markdown_and_latex():
    rows = [["[a](b) | <i>\n*x*", "-1.5 [-2.0, +0.1]"], [r"\input{x} 5% a_b & $", "no-id 1-3"]]
    table = Table("T", ["Name", "Value"], rows, strong=frozenset({(0, 1)}))
    assert table.markdown().splitlines()[2:5] == [
        "| Name | Value |",
        "| --- | --: |",
        r"| [a]\(b) \| \<i\> \*x\* | **-1.5 [-2.0, +0.1]** |",
    ]
    first, second = table.latex().splitlines()[9:11]
    assert first.startswith(r"{}[a](b) \textbar{} \textless{}i")
    assert first.endswith(r"& \textbf{$-$1.5 [$-$2.0, +0.1]} \\")
    assert second == r"\textbackslash{}input\{x\} 5\% a\_b \& \$ & no-id 1-3 \\"


@pytest.mark.browser
def test_mistakes_play_and_users_text_stays_text(page, cli, tmp_path):
    from playwright.sync_api import expect

    write_sound(tmp_path / "a.wav", np.zeros((1, 180 * 8000), np.float32), 8000, "pcm_s16le")

    def spoken(made):
        words = [Word(MARKUP, MARKUP, *word[2:]) for word in made.words]
        clips = [Clip(0, made.rows, str(tmp_path / "a.wav"))]
        return dataclasses.replace(made, words=words, clips=clips)

    store = make_store(tmp_path / "store", facts={"caveats": [MARKUP]}, change=spoken, select=1)
    declare_look(store, MARKUP)
    run = make_run(tmp_path / "run", store, {"model": 1}, description=MARKUP)
    cli("report", run.path)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((run.path / "report.html").as_uri())
    for place in ("article > p", ".summary", ".mistake", "#part-1-5"):
        expect(page.locator(place).first).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    played = "async (audio) => { await audio.play(); return audio.duration; }"
    page.locator("h1").click()
    assert page.locator("audio").first.evaluate(played) == pytest.approx(6, abs=0.15)
