"""What a run's evidence supports, by its study's rule.

A gain is claimed only if its paired interval is clear of zero, every seed has its sign, there is
more than one seed, and the conditions did not train on the rows that they are scored on.
"""

from collections.abc import Sequence
from typing import NamedTuple

from floorcast.report.budgets import unequal_pairs
from floorcast.report.results import Results
from floorcast.report.study import Verdict, study_of
from floorcast.report.wording import MISSING, metric_name, sentences, series, with_interval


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


def conclude(results: Results) -> Verdict:
    return study_of(results).verdict(results) or _recipe_comparisons(results)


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
        return judge(results, contests, "", "No gain is claimed.")
    return judge(
        results,
        [contest for contest in contests if beats(results, *contest)],
        f"The evidence supports a gain in mean mAP for {series(won)}.",
        "No gain is claimed.",
        beside=[contest for contest in contests if not beats(results, *contest)],
    )


def judge(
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
