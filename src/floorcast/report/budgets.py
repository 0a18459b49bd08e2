"""How much training each condition had, and the sentence for when that differs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from floorcast.report.results import Entrant, Results, entrants
from floorcast.report.tables import Table
from floorcast.report.wording import MISSING, capital, counted, number, sentences, series
from floorcast.store.runs import Job, Run

MATCHED = 1.01  # parameter counts within this ratio are matched


class Budget(NamedTuple):
    """A condition's training, with that of the checkpoint that it started from."""

    epochs: int
    steps: int
    whole: bool = True  # false if the run that it started from has gone

    def __str__(self) -> str:
        own = f"{counted(self.epochs, 'epoch')} ({counted(self.steps, 'step')})"
        if not self.whole:
            return f"{own} after those of a run that was not found"
        return own if self.steps else "no training"


def budget(run: Run, condition: str) -> Budget:
    summary = run.summary(Job(condition, run.seeds[0]))
    start = run.recipe.start_from(condition)
    before = Budget(0, 0, whole=not start)
    if start and (earlier := run.earlier) and start in earlier.conditions:
        before = budget(earlier, start)
    return Budget(
        before.epochs + len(summary["epochs"]), before.steps + summary["steps"], before.whole
    )


def unequal_budgets(runs: Sequence[tuple[str, Run, str]]) -> str:
    """For names with their run and condition. Empty if all had the same training."""
    groups: dict[Budget, list[str]] = {}
    sizes = []
    for name, run, condition in runs:
        if run.recipe.imported:  # whose training is unknown
            continue
        groups.setdefault(budget(run, condition), []).append(name)
        summary = run.summary(Job(condition, run.seeds[0]))
        sizes += [summary["trained_parameters"]] if summary["steps"] else []
    listed = "; ".join(f"{series(names)} had {spent}" for spent, names in sorted(groups.items()))
    return sentences(
        f"Budgets are unequal: {listed}." if len(groups) > 1 else "",
        f"Trained parameters differ, from {min(sizes):,} to {max(sizes):,}."
        if sizes and max(sizes) > MATCHED * min(sizes)
        else "",
    )


def unequal_among(shown: Sequence[Entrant]) -> str:
    return unequal_budgets([(name, results.run, condition) for name, results, condition in shown])


def unequal_pairs(results: Results, pairs: Sequence[tuple[str, str]]) -> str:
    compared = {name for pair in pairs for name in pair}
    return unequal_among([entrant for entrant in entrants(results) if entrant.name in compared])


def budget_table(run: Run) -> Table:
    if run.recipe.imported:
        sources = [[job.condition, str(job.seed), run.summary(job)["source"]] for job in run.jobs]
        caption = "The forecasts were imported, so their models' training is unknown."
        return Table("Sources", ["Condition", "Seed", "Folder"], sources, caption, text_columns=3)
    summaries = {c: [run.summary(Job(c, seed)) for seed in run.seeds] for c in run.conditions}
    facts = {
        name: None
        for jobs in summaries.values()
        for name, value in jobs[0].items()
        if isinstance(value, int | float) and name != "steps"
    }
    rows = []
    for condition, jobs in summaries.items():
        spent, devices = budget(run, condition), sorted({job["device"] for job in jobs})
        cells = [_mean_fact(name, [job.get(name) for job in jobs]) for name in facts]
        rows.append([condition, ", ".join(devices), f"{spent.epochs}", f"{spent.steps:,}", *cells])
    header = ["Condition", "Device", "Epochs", "Steps"]
    caption = sentences(
        "For each seed. Epochs and steps include those of a checkpoint that a condition continues.",
        unequal_budgets([(condition, run, condition) for condition in run.conditions]),
        "The changed share is that of the select rows whose input a control alters."
        if "changed_share" in facts
        else "",
    )
    names = [capital(name.replace("_", " ")) for name in facts]
    return Table("Budgets", header + names, rows, caption, text_columns=2)


def _mean_fact(name: str, values: list[float | None]) -> str:
    if None in values:
        return MISSING
    mean = float(np.mean(np.array(values)))
    if name.endswith("_share"):
        return f"{mean:.1%}"
    return number(mean, 0 if isinstance(values[0], int) else 1)
