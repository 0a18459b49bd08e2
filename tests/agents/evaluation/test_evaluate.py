import json
import shutil

import numpy as np
import pyarrow.parquet
import pytest

import floorcast
from floorcast.formats.media import write_sound
from floorcast.frontend.media_rows import load_sound
from floorcast.metrics.turns import find_overlaps, find_pauses
from floorcast.timeline.rows import Span, covered
from tests.agents.evaluation.conftest import RATE, call

TIMER = ["--set=enter_threshold=1", "--set=min_wait_s=1", "--set=max_wait_s=1"]


@pytest.fixture
def figures(cli, tmp_path):
    def evaluate(*arguments, wearer="1"):
        cli("evaluate", *arguments, "--wearer", wearer, "--no-peers", "-o", tmp_path / "a.json")
        return json.loads((tmp_path / "a.json").read_text())

    return evaluate


def test_what_each_side_did_next_says_what_a_pause_was():
    agent, caller = (
        [(0, 4), (9, 15), (18.5, 19.5)],
        [(1, 1.4), (5, 6), (6.5, 8), (12, 18), (19, 21)],
    )
    sides = ([Span("", int(a * 1000), int(b * 1000)) for a, b in own] for own in (agent, caller))
    activity = np.stack([covered(spans, 1200, 20) for spans in sides], axis=1)
    pauses = [(pause.outcome, round(pause.start_s, 1)) for pause in find_pauses(activity)]
    assert pauses == [("hold", 6), ("end", 8), ("censored", 18)]
    overlaps = [(one.outcome, round(one.start_s)) for one in find_overlaps(activity)]
    assert overlaps[:2] == [("backchannel", 1), ("takeover", 12)]


@pytest.mark.parametrize(("holds_s", "cut"), [((0.35, 0.6), False), ((1.4, 1.8), True)])
@pytest.mark.parametrize("gap_s", [0.4, 2])
def test_a_fixed_wait_gives_its_own_delay_even_if_the_agent_was_quicker(
    write_calls, figures, holds_s, cut, gap_s
):
    found = figures(write_calls(2, holds_s=holds_s, gap_s=gap_s), *TIMER)
    assert (found["calls"], found["turn_ends"], found["censored"]) == (2, 6, 0)
    assert found["cut_offs"] == 6 * cut
    assert found["mean_delay_s"] == pytest.approx(1, abs=0.06)


def test_the_replay_is_what_a_live_policy_does(write_calls, figures):
    folder = write_calls(1, gap_s=3)
    stream, policy, entries_s = floorcast.load().stream(), floorcast.Policy(), []
    sound, ticks = load_sound(folder / "0.wav"), []
    for chunk in np.split(sound, sound.shape[1] // 320, axis=1):
        rows = stream.push(*chunk)
        ticks += list(rows.extras.get("ticks", ()))
        decisions = policy.decide(rows) + policy.decide_now(stream)
        entries_s += [each.time_s for each in decisions if each.action == "enter"]
    ends_s = [p.start_s for p in find_pauses(np.concatenate(ticks) > 0.5) if p.outcome == "end"]
    delays_s = [min(at for at in entries_s if at > end_s) - end_s for end_s in ends_s]
    assert figures(folder)["mean_delay_s"] == pytest.approx(np.mean(delays_s), abs=1e-3)


def test_a_file_for_each_side_and_more_jobs_change_nothing(write_calls, figures, tmp_path):
    folder, sides = write_calls(2), tmp_path / "sides"
    sides.mkdir()
    for seed in range(2):
        for name, own in zip(("Caller", "Agent"), load_sound(folder / f"{seed}.wav"), strict=True):
            write_sound(sides / f"{seed}_{name}.WAV", own[None], RATE, "pcm_f32le")
    assert figures(sides, wearer="agent") == figures(sides) == figures(folder, "--jobs=2")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda sound: sound[:1], "is mono"),
        (lambda sound: sound[[0, 0]], "is mono"),
        (lambda sound: sound * [[1], [0]], "agent's side is silent"),
        (lambda sound: sound * [[0], [1]], "caller's side is silent"),
    ],
)
def test_a_call_that_cannot_be_used_is_named(refused, write_calls, figures, change, cause):
    bad = write_calls(1) / "bad.wav"
    write_sound(bad, change(call(0, 1)), RATE, "pcm_s16le")
    assert cause in refused("evaluate", bad, "--wearer", 1)
    bad.with_name("broken.flac").write_text("no sound")
    found = figures(bad.parent)
    assert (found["calls"], found["notes"]) == (1, ["2 of 3 calls were skipped."])
    assert ("bad.wav" in found["skipped"][0], "broken.flac" in found["skipped"][1]) == (True, True)


def test_swapped_sides_are_named(write_calls, figures):
    folder = write_calls(1)
    assert (figures(folder)["notes"], "swapped" in figures(folder, wearer="0")["notes"][0]) == (
        [],
        True,
    )


def test_eot_benchs_layout_gives_the_pauses(figures, tmp_path):
    write_sound(tmp_path / "turn.wav", call(0, 1, (1.5, 1.5))[:1, 47_500:], RATE, "pcm_s16le")
    spans = [{"start": a, "end": b} for a, b in [(0.3, 0.35), (0.9, 2.4), (5.4, 6.9)]]
    row = {
        "id": "a",
        "audio": {"bytes": (tmp_path / "turn.wav").read_bytes()},
        "silence_spans": spans,
    }
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row] * 2), tmp_path / "en.parquet")
    found = figures(tmp_path / "en.parquet", *TIMER)
    assert (found["turn_ends"], found["pauses"], found["cut_offs"]) == (2, 2, 2)
    assert found["mean_delay_s"] == pytest.approx(1, abs=0.2)


def test_real_calls_have_as_many_turn_ends_without_their_rttms(data, figures, tmp_path):
    bank = data / "recordings/bank"
    shutil.copytree(bank, tmp_path / "bare", ignore=shutil.ignore_patterns("*.rttm"))
    bare = figures(tmp_path / "bare")
    assert bare["turn_ends"] == pytest.approx(figures(bank)["turn_ends"], rel=0.15)
    assert "trained on 6 of these calls" in " ".join(bare["notes"])


@pytest.mark.browser
def test_the_page_has_the_presets_and_plays_its_worst_moments(cli, write_calls, page, tmp_path):
    folder = write_calls(1, holds_s=(1.4, 1.8))
    (folder / "0.wav").rename(folder / "<img src=x onerror=alert(1)>.wav")
    cli("evaluate", folder, "--wearer", 1, *TIMER, "-o", tmp_path / "a.html")
    page.goto((tmp_path / "a.html").as_uri())
    assert {"patient", "Pipecat's default"} <= set(page.locator("svg text").all_text_contents())
    assert "<img src=x" in page.locator(".mistake").first.inner_text()
    play = "async sound => { sound.muted = true; await sound.play(); return sound.duration }"
    assert page.locator("audio").first.evaluate(play) == pytest.approx(6, abs=0.3)
