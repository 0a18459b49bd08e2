"""Tables of wrong entries and yields."""

import functools
import itertools
import re

from floorcast.metrics.protocol import RECALLS
from floorcast.metrics.results import OUT_OF_FOLD
from floorcast.report.budgets import unequal_among
from floorcast.report.caveats import stamp
from floorcast.report.results import Results, entrants
from floorcast.report.tables import Table
from floorcast.report.wording import (
    MISSING,
    capital,
    number,
    rate,
    sentences,
    series,
    with_interval,
)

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
            notes = results.notes(results.run.conditions[0], metric)
            provisional = "provisional" in notes
            name = capital(name) + (" (provisional)" if provisional else "")
            caption = sentences(
                "Provisional: these annotations have not passed an audit." if provisional else "",
                "The annotations were given after the look at test." * ("rescored" in notes),
                stamp(results),
                unequal_among(entrants(results)),
            )
            tables.append(_operating_points(results, prefix, kind, name, caption))
            tables.append(_curve_summary(results, prefix, kind, name, caption))
    return [table for table in tables if table.rows]


def _figure(results: Results, condition: str, metric: str) -> str:
    estimate = results.estimate(condition, metric)
    return rate(estimate) if estimate else number(results.mean(condition, metric), 1)


def _operating_points(results: Results, prefix: str, kind: str, name: str, caption: str) -> Table:
    plain = {"With none": "false_rate_with_none", "False an hour": "false_per_hour"}
    if (prefix, kind) == ("", "entry"):
        plain["Over speech an hour"] = "over_speech_per_hour"
    pattern = re.compile(rf"{prefix}{kind}_threshold_for_(.+?)(?:_in_sample)?")
    targets = dict.fromkeys(match[1] for match in map(pattern.fullmatch, results.metrics) if match)
    rows, notes = [], set()
    for target, condition in itertools.product(targets, results.run.conditions):
        aim, _, percent = target.partition("_")
        metric = f"{prefix}{kind}_{{}}_for_{target}".format
        mean = functools.partial(results.mean, condition)
        notes |= results.notes(condition, metric("recall"))
        in_sample = (mean(f"{metric(part)}_in_sample") for part in ("recall", "false_rate"))
        row = [f"{percent}% {aim}", condition, number(mean(metric("threshold")), 3)]
        row += [_figure(results, condition, metric(part)) for part in ("recall", "false_rate")]
        row += [number(mean(metric(part)), 1) for part in plain.values()]
        row += [number(mean(metric("delay_s"))), " / ".join(number(v, 1) for v in in_sample)]
        rows.append(row)
    header = ["Aim", "Condition", "Threshold", "Recall", "False rate", *plain]
    header += ["Delay (s)", "In-sample recall / false"]
    caption = sentences(
        "Each fold's thresholds were fitted without its held-out recordings; their mean is shown."
        if results.split == OUT_OF_FOLD
        else "Thresholds were fitted on the calibration split and applied unchanged.",
        "None could be fitted where a line is empty." * any(row[2] == MISSING for row in rows),
        "That split is among the rows scored here, so all of these points are in-sample."
        * ("in_sample" in notes),
        "They were fitted on rows seen in training." * ("seen_in_training" in notes),
        "In-sample points are fitted on the scored rows and confirm nothing.",
        "With none: windows that end in no change count as competing.",
        caption,
    )
    title = f"{name}: calibrated thresholds" + " (in-sample)" * ("in_sample" in notes)
    return Table(title, header, rows, caption, text_columns=2)


def _curve_summary(results: Results, prefix: str, kind: str, name: str, caption: str) -> Table:
    first = results.run.conditions[0]
    own = [f"{prefix}false_{kind}_at_{recall}" for recall in RECALLS]
    baselines = {
        text: [f"{prefix}baseline_{key}_false_{kind}_at_{recall}" for recall in RECALLS]
        for key, text in BASELINES.items()
    }
    best = min(baselines, key=lambda text: results.mean(first, baselines[text][0]))
    rows = []
    for condition in results.run.conditions:
        ours, theirs = (results.estimate(condition, m[0]) for m in (own, baselines[best]))
        row = [condition, *(_figure(results, condition, metric) for metric in own)]
        row += [with_interval(ours - theirs if ours and theirs else None, 1, "+")]
        row += [number(results.mean(condition, f"{metric}_with_none"), 1) for metric in own]
        rows.append([*row, number(results.mean(condition, f"{prefix}{kind}_brier"), 3)])
    for text, metrics in baselines.items():
        mark = " (in-sample)" * ("in_sample" in results.notes(first, metrics[0]))
        row = [f"baseline: {text}{mark}", *(_figure(results, first, metric) for metric in metrics)]
        rows.append(row + [MISSING] * (len(rows[0]) - len(row)))
    header = ["Condition", *(f"At {recall}" for recall in RECALLS)]
    header += [f"At {RECALLS[0]}, minus the best baseline"]
    header += [*(f"At {recall}, with none" for recall in RECALLS), "Brier"]
    caption = sentences(
        "In percent, with 95% intervals. Lower is better.", _context(results, prefix, kind), caption
    )
    return Table(f"{name}: false rate at a given recall", header, rows, caption)


def _context(results: Results, prefix: str, kind: str) -> str:
    """What the labels alone decide."""
    mean = functools.partial(results.mean, results.run.conditions[0])
    counts = (
        f"{number(mean(f'{prefix}{kind}_windows_{outcome}'), 0)} {text}"
        for outcome, text in OUTCOMES.items()
    )
    uncovered = number(mean("uncovered_starts"), 1) if (prefix, kind) == ("", "entry") else MISSING
    prior = number(mean(f"{prefix}{kind}_brier_prior"), 3)
    return sentences(
        f"Of the windows, {series(counts)}.",
        "False rates are undefined without both events and competing changes."
        * (not mean(f"{prefix}{kind}_windows_event") * mean(f"{prefix}{kind}_windows_competing")),
        f"No window covers {uncovered}% of the wearer's starts." * (uncovered != MISSING),
        f"A window's age alone gives a Brier score of {prior}." * (prior != MISSING),
    )
