"""Tables of wrong entries and yields."""

import re

from floorcast.report.budgets import unequal_among
from floorcast.report.caveats import stamp
from floorcast.report.results import Results, entrants
from floorcast.report.tables import Table
from floorcast.report.wording import MISSING, capital, number, sentences, with_interval

BASELINES = {"rule": "tuned rule", "timer": "timer", "random": "random scores", "coin": "coin"}
OUTCOMES = {
    "event": "end in the event",
    "competing": "in a competing change",
    "none": "in no change",
    "censored": "are censored",
}


def event_tables(results: Results, kind: str) -> list[Table]:
    """For all windows, then for those that an annotation marks as opportunities."""
    tables = []
    for prefix in ("", "opportunity_"):
        metric = f"{prefix}false_{kind}_at_50"
        if metric in results.metrics:
            name = f"{kind} at opportunities" if prefix else kind
            provisional = "provisional" in results.notes(results.run.conditions[0], metric)
            name = capital(name) + (" (provisional)" if provisional else "")
            caption = sentences(
                "Provisional: these annotations have not passed an audit." if provisional else "",
                stamp(results),
                unequal_among(entrants(results)),
            )
            tables.append(_operating_points(results, prefix, kind, name, caption))
            tables.append(_curve_summary(results, prefix, kind, name, caption))
    return [table for table in tables if table.rows]


def _figure(results: Results, condition: str, metric: str) -> str:
    estimate = results.estimate(condition, metric)
    return with_interval(estimate, 1) if estimate else number(results.mean(condition, metric), 1)


def _operating_points(results: Results, prefix: str, kind: str, name: str, caption: str) -> Table:
    pattern = re.compile(rf"{prefix}{kind}_threshold_for_(.+?)(?:_in_sample)?")
    matches = filter(None, map(pattern.fullmatch, results.metrics))
    rows, notes = [], set()
    for target in dict.fromkeys(match[1] for match in matches):
        aim, _, percent = target.partition("_")
        for condition in results.run.conditions:
            metric = f"{prefix}{kind}_{{}}_for_{target}".format
            notes |= results.notes(condition, metric("recall"))
            in_sample = (
                number(results.mean(condition, f"{metric(part)}_in_sample"), 1)
                for part in ("recall", "false_rate")
            )
            rows.append(
                [
                    f"{percent}% {aim}",
                    condition,
                    number(results.mean(condition, metric("threshold")), 3),
                    _figure(results, condition, metric("recall")),
                    _figure(results, condition, metric("false_rate")),
                    number(results.mean(condition, metric("false_rate_with_none")), 1),
                    number(results.mean(condition, metric("false_per_hour")), 1),
                    number(results.mean(condition, metric("delay_s"))),
                    " / ".join(in_sample),
                ]
            )
    header = ["Aim", "Condition", "Threshold", "Recall", "False rate", "With none"]
    header += ["False an hour", "Delay (s)", "In-sample recall / false"]
    caption = sentences(
        "Thresholds were fitted on the calibration split and applied unchanged.",
        "None could be fitted where a line is empty." * any(row[2] == MISSING for row in rows),
        "That split is among the rows scored here, so all of these points are in-sample."
        * ("in_sample" in notes),
        "The thresholds were fitted on rows seen in training." * ("seen_in_training" in notes),
        "In-sample points are fitted on the scored rows and confirm nothing.",
        "With none: windows that end in no change count as competing.",
        caption,
    )
    return Table(f"{name}: calibrated thresholds", header, rows, caption, text_columns=2)


def _curve_summary(results: Results, prefix: str, kind: str, name: str, caption: str) -> Table:
    def row(label: str, condition: str, baseline: str = "") -> list[str]:
        metrics = [f"{prefix}{baseline}false_{kind}_at_{recall}" for recall in (50, 80)]
        return [
            label,
            *(_figure(results, condition, metric) for metric in metrics),
            *(number(results.mean(condition, f"{metric}_with_none"), 1) for metric in metrics),
            MISSING if baseline else number(results.mean(condition, f"{prefix}{kind}_brier"), 3),
        ]

    first = results.run.conditions[0]
    rows = [row(condition, condition) for condition in results.run.conditions]
    rows += [row(f"baseline: {text}", first, f"baseline_{key}_") for key, text in BASELINES.items()]
    counts = (
        f"{number(results.mean(first, f'{prefix}{kind}_windows_{outcome}'), 0)} {text}"
        for outcome, text in OUTCOMES.items()
    )
    uncovered = number(results.mean(first, "uncovered_starts"), 1)
    prior = number(results.mean(first, f"{prefix}{kind}_brier_prior"), 3)
    caption = sentences(
        "The false rate in percent at 50% and 80% recall, with 95% intervals. Lower is better.",
        f"Of the windows, {', '.join(counts)}.",
        f"No window covers {uncovered}% of the wearer's starts."
        * (kind == "entry" and not prefix and uncovered != MISSING),
        f"A constant forecast has a Brier score of {prior}." * (prior != MISSING),
        caption,
    )
    header = ["Condition", "At 50", "At 80", "At 50, with none", "At 80, with none", "Brier"]
    return Table(f"{name}: false rate at a given recall", header, rows, caption)
