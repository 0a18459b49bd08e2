"""Judge an audit by its verdicts. Results are provisional until their very labels have passed."""

import dataclasses
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from floorcast.annotations.agreement import ANSWERS, agreement
from floorcast.annotations.plan import Plan, read_plan
from floorcast.annotations.table import (
    PERSON,
    UNSURE,
    Annotation,
    Annotations,
    Moment,
    add_annotations,
)
from floorcast.errors import FloorcastError
from floorcast.formats.files import read_json, write_json
from floorcast.timeline.rows import first_row_at

RESULTS = "results.json"
PROVISIONAL = "provisional"


def gate_notes(annotations: Annotations, audit: Path | None) -> tuple[str, ...]:
    """The audit's latest result decides, and only under the plan that it was drawn with."""
    if audit is None or not (audit / RESULTS).is_file():
        return (PROVISIONAL,)
    plan, result = read_plan(audit), read_json(audit / RESULTS)[-1]
    applies = plan.version == annotations.version and result["plan"] == plan.name
    return () if applies and result["passed"] else (PROVISIONAL,)


def judge(audit: Path, verdicts_path: Path, record: bool = False) -> dict[str, Any]:
    """Add a result to the audit's earlier ones. With `record`, note review states in the labels."""
    plan, table = read_plan(audit), Annotations(verdicts_path)
    verdicts = _matched(plan, table)
    if not verdicts:
        raise FloorcastError(f"{verdicts_path} has no verdict on any item of {audit}")
    kinds = {kind: _judge_kind(plan, kind, verdicts) for kind in plan.population}
    result = {
        "plan": plan.name,
        "version": plan.version,
        "bar": plan.bar.model_dump(),
        "passed": not any(kind["short_of"] for kind in kinds.values()),
        "reviewers": sorted({verdict.author for verdict in verdicts.values()}),
        "kinds": kinds,
        "verdicts": [verdicts[i.moment].label if i.moment in verdicts else "" for i in plan.items],
    }
    if record:
        _record_reviews(plan, verdicts)
    earlier = read_json(audit / RESULTS) if (audit / RESULTS).is_file() else []
    write_json(audit / RESULTS, earlier if earlier[-1:] == [result] else [*earlier, result])
    return result


def _matched(plan: Plan, table: Annotations) -> dict[Moment, Annotation]:
    """Each item's verdict: the nearest one about the same window."""
    by_row = defaultdict(list)
    for moment, verdict in table.current.items():
        by_row[moment.recording, moment.kind, first_row_at(moment.time_ms)].append(verdict)
    matched = {}
    for item in plan.items:
        recording, wearer, kind, time_ms = item.moment
        near = [
            verdict
            for row in item.rows
            for verdict in by_row[recording, kind, row]
            if not wearer or verdict.moment.concerns(recording, wearer)
        ]
        if near:
            verdict = min(near, key=lambda verdict: abs(verdict.moment.time_ms - time_ms))
            if verdict.source != PERSON or verdict.label not in ANSWERS:
                raise table.error(verdict.moment, "a verdict is a person's yes, no or unsure")
            if verdict.prompt.startswith("audit-") and verdict.prompt != plan.name:
                raise table.error(verdict.moment, "this verdict was given in another audit")
            matched[item.moment] = verdict
    return matched


def _judge_kind(plan: Plan, kind: str, verdicts: dict[Moment, Annotation]) -> dict[str, Any]:
    items = [item for item in plan.items if item.moment.kind == kind]
    counts = np.zeros((len(ANSWERS), len(ANSWERS)), int)
    for item in items:
        if item.moment in verdicts:
            counts[ANSWERS.index(item.label), ANSWERS.index(verdicts[item.moment].label)] += 1
    found = agreement(counts, np.array([plan.population[kind].get(a, 0) for a in ANSWERS]))
    reached = {
        "kappa": found["kappa"]["value"],
        "kappa_low": found["kappa"]["low"],
        "answered": counts.sum() / max(len(items), 1),
    }
    short = [name for name, least in plan.bar if (reached[name] or 0) < least]
    return {"items": len(items), "answered": int(counts.sum()), "short_of": short} | found


def _record_reviews(plan: Plan, verdicts: dict[Moment, Annotation]) -> None:
    """Labels stay as they are, and so does the version."""
    labels = Annotations(Path(plan.labels))
    if labels.version != plan.version:
        raise FloorcastError(f"{plan.labels} has changed since this audit was drawn")
    reviewed = [
        dataclasses.replace(
            labels.current[moment],
            review="confirmed" if verdict.label == labels.current[moment].label else "disputed",
            note=f"{verdict.author} said {verdict.label} in {plan.name}",
        )
        for moment, verdict in verdicts.items()
        if verdict.label != UNSURE
    ]
    add_annotations(labels.path, reviewed)
