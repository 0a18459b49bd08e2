"""What a run's evidence supports, by its study's rule.

A gain is claimed only if its paired interval is clear of zero, every seed has its sign, there is
more than one seed, and the conditions did not train on the rows that they are scored on.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from floorcast.metrics.bootstrap import Estimate
from floorcast.metrics.results import OUT_OF_FOLD
from floorcast.report.budgets import unequal_pairs
from floorcast.report.results import Results
from floorcast.report.wording import MISSING, metric_name, sentences, series, with_interval
from floorcast.store.seal import seal_of

TRACK_CONTROLS = ("no-id", "broken-continuity", "time-shifted", "capacity-matched")
ORACLE_RIVALS = ("audio", "visibility-only", "delayed")


class Verdict(NamedTuple):
    supported: bool
    conclusion: str
    evidence: list[str]

    @property
    def sentence(self) -> str:
        return sentences(self.conclusion, *self.evidence)


class Contest(NamedTuple):
    first: str
    second: str
    metric: str = "map"
    horizon: str = "mean"


def beats(
    results: Results, first: str, second: str, metric: str = "map", horizon: str = "mean"
) -> bool:
    """The paired interval is clear of zero on the better side, and every seed is on that side."""
    difference = results.difference(first, second, metric, horizon)
    better = -1 if "false_" in metric else 1
    return difference is not None and difference.sign == better and bool(difference.seeds_agree)


def oracle_gap_share(results: Results, learned: str, horizon: str = "0.2") -> Estimate | None:
    """(learned - audio) / (aggregate-visible - audio). None unless that gap is clear of zero."""
    gap = results.difference("aggregate-visible", "audio", "map", horizon)
    gain = results.difference(learned, "audio", "map", horizon)
    return gain / gap if gain is not None and gap is not None and gap.sign else None


def learned_conditions(results: Results) -> list[str]:
    return [name for name in results.run.conditions if name.startswith("learned")]


def conclude(results: Results) -> Verdict:
    return RULES.get(results.study, _recipe_comparisons)(results)


def _stage_one(results: Results) -> Verdict:
    optional = [name for name in ("frozen", "mismatched") if name in results.run.conditions]
    return _judge(
        results,
        [Contest("fused", rival) for rival in ("control", *optional)],
        "The global state adds to the base, beyond what the same residual gains without it.",
        "No gain is claimed for the global state.",
    )


def _stage_two(results: Results) -> Verdict:
    return _judge(
        results,
        [Contest("fused", "fused-continued")],
        "Fine-tuning the base does better than as many more epochs of stage one.",
        "No gain is claimed for fine-tuning over as many more epochs of stage one.",
        beside=[Contest("fused", "control"), Contest("control", "control-continued")],
    )


def _oracle_screen(results: Results) -> Verdict:
    return _judge(
        results,
        [Contest("aggregate-visible", rival, horizon="0.2") for rival in ORACLE_RIVALS],
        "Knowing whether visible people are speaking now helps the 0.2-s forecast.",
        "No gain is claimed for knowing whether visible people are speaking.",
        beside=[Contest("per-person", "shuffled-id", horizon="0.2")],
    )


def _visible_speakers(results: Results) -> Verdict:
    """The claim is about the first learned condition; the others are set beside it."""
    main, *others = learned_conditions(results) or ["learned"]
    beside = [Contest(name, "audio", horizon="0.2") for name in (*others, "audio-array")]
    return _judge(
        results,
        [Contest(main, "audio", horizon="0.2")],
        "The learned visible-speaker branch helps the 0.2-s forecast.",
        "No gain is claimed for the learned visible-speaker branch.",
        beside=[*beside, Contest("aggregate-visible", "audio", horizon="0.2")],
    )


def _track_controls(results: Results) -> Verdict:
    metrics = ("map", "false_entry_at_50")
    needed = [Contest("tracks", rival, metric) for metric in metrics for rival in TRACK_CONTROLS]
    yields = [Contest("tracks", control, "false_yield_at_50") for control in TRACK_CONTROLS]
    present = set(results.run.conditions)
    changes = [results.difference(*c) for c in yields if present >= set(c[:2])]
    confirms = results.split == OUT_OF_FOLD or (results.split == "test" and seal_of(results.run))
    obstacle = sentences(
        ""
        if confirms
        else f"On {results.split} this is only a screen: the claim needs out-of-fold scores "
        "(`run --folds`) or a frozen run's test.",
        "Tracks are clearly worse in false yields." * any(c and c.sign > 0 for c in changes),
    )
    return _judge(
        results,
        needed,
        "Continuity is supported: correct tracks beat all four controls in mean mAP and in false "
        "entries, and are not clearly worse in false yields.",
        "Continuity is not supported: the result is inconclusive, and the simpler model stands.",
        beside=yields,
        obstacle=obstacle,
    )


def _recipe_comparisons(results: Results) -> Verdict:
    if not results.comparisons:
        figures = [
            f"{name} has a mean mAP of {with_interval(results.estimate(name))}."
            for name in results.run.conditions
        ]
        conclusion = "This run compares no conditions, so no gain is claimed."
        return Verdict(False, sentences(conclusion, _synthetic(results)), figures)
    contests = [Contest(*pair) for pair in results.comparisons]
    won = [f"{c.first} over {c.second}" for c in contests if beats(results, *c)]
    if not won:
        return _judge(results, contests, "", "No gain is claimed.")
    return _judge(
        results,
        [contest for contest in contests if beats(results, *contest)],
        f"The evidence supports a gain in mean mAP for {series(won)}.",
        "No gain is claimed.",
        beside=[contest for contest in contests if not beats(results, *contest)],
    )


RULES: dict[str, Callable[[Results], Verdict]] = {
    "stage-one": _stage_one,
    "stage-two": _stage_two,
    "oracle-screen": _oracle_screen,
    "visible-speakers": _visible_speakers,
    "track-controls": _track_controls,
}


def _judge(
    results: Results,
    needed: list[Contest],
    claim: str,
    no_claim: str,
    beside: Sequence[Contest] = (),
    obstacle: str = "",
) -> Verdict:
    """`claim` holds if the first condition wins every needed contest, with no obstacle."""
    present = set(results.run.conditions)
    absent = sorted({name for contest in needed for name in contest[:2]} - present)
    obstacles = sentences(
        f"That needs {series(absent)}, which this run lacks." if absent else "",
        f"These conditions trained on {results.split}, so it confirms nothing."
        if results.trained_on_split
        else "",
        "One seed is a screen, not a finding." if len(results.run.seeds) == 1 else "",
        obstacle,
    )
    supported = not obstacles and all(beats(results, *contest) for contest in needed)
    conclusion = sentences(claim if supported else no_claim, obstacles, _synthetic(results))
    held = [contest for contest in (*needed, *beside) if present >= set(contest[:2])]
    evidence = [_finding(results, contest) for contest in held]
    unequal = unequal_pairs(results, [contest[:2] for contest in held])
    return Verdict(supported, conclusion, [*evidence, unequal] if unequal else evidence)


def _synthetic(results: Results) -> str:
    synthetic = "synthetic" in results.notes(results.run.conditions[0])
    return "The data is synthetic: this checks the pipeline and is not evidence." * synthetic


def _finding(results: Results, contest: Contest) -> str:
    first, second, metric, horizon = contest
    difference, name = results.difference(*contest), metric_name(metric, horizon)
    figure = with_interval(difference, sign="+")
    if difference is None or figure == MISSING:
        return f"{first} against {second}: {name} is undefined."
    if beats(results, *contest):
        outcome = "is ahead of"
    elif beats(results, second, first, metric, horizon):
        outcome = "is behind"
    else:
        outcome = "cannot be told from"
    disagreement = (
        ", as the seeds disagree" if difference.sign and not difference.seeds_agree else ""
    )
    return f"{first} {outcome} {second} in {name}{disagreement}: {figure}."
