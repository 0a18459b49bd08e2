"""The label check: do the transcripts give EgoSpeak's released targets, on every row?"""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any, get_args

import numpy as np

from floorcast.studies.easycom.labels import LENGTH_SLACK_ROWS, MAX_OFFSET, LabelRule, Transcript
from floorcast.studies.easycom.sessions import Session

ROWS_SHOWN = 5


def check_labels(
    transcripts: Mapping[Session, Transcript],
    released: Mapping[Session, np.ndarray],
    rule: LabelRule,
) -> dict[str, Any]:
    """`passed`, a `message`, and the `rows` that differ in each session."""
    found = {s: _differences(transcripts[s], released[s], rule) for s in transcripts}
    differing = {session: rows for session, rows in found.items() if len(rows)}
    total = sum(map(len, released.values()))
    if not differing:
        message = f"The label check passed: transcripts and targets agree on all {total:,} rows."
        return {"passed": True, "message": message, "rows": {}}
    places = "; ".join(
        _place(session, rows, transcripts[session].rows(rule), len(released[session]))
        for session, rows in differing.items()
    )
    message = (
        "The label check failed, which blocks every sidecar: transcripts and released targets "
        f"differ on {sum(map(len, differing.values())):,} of {total:,} rows ({places}). "
        f"{_explain(transcripts, released, rule)}"
    )
    rows = {session.name: rows.tolist() for session, rows in differing.items()}
    return {"passed": False, "message": message, "rows": rows}


def _differences(transcript: Transcript, released: np.ndarray, rule: LabelRule) -> np.ndarray:
    """Rows whose classes differ, and rows that only one side has."""
    rows = transcript.rows(rule)
    if rule.length == "released" and abs(rows - len(released)) <= LENGTH_SLACK_ROWS:
        rows = len(released)
    shared, longest = sorted([rows, len(released)])
    unequal = np.flatnonzero(transcript.classes(rule, shared) != released[:shared])
    return np.concatenate([unequal, np.arange(shared, longest)])


def _place(session: Session, rows: np.ndarray, rebuilt: int, released: int) -> str:
    shown = ", ".join(map(str, rows[:ROWS_SHOWN]))
    more = f" and {len(rows) - ROWS_SHOWN:,} more" if len(rows) > ROWS_SHOWN else ""
    lengths = f", with {released} rows released for {rebuilt}" if rebuilt != released else ""
    return f"{session.name} row{'s' * (len(rows) > 1)} {shown}{more}{lengths}"


def _explain(
    transcripts: Mapping[Session, Transcript],
    released: Mapping[Session, np.ndarray],
    chosen: LabelRule,
) -> str:
    for rule in sorted(_rules(), key=lambda rule: (len(rule.changes), abs(rule.offset))):
        if not any(len(_differences(transcripts[s], released[s], rule)) for s in transcripts):
            options = " ".join(
                f"--{key.replace('_', '-')}={value}"
                for key, value in rule
                if value != getattr(chosen, key)
            )
            return f"One cause explains them all: to choose it, prepare again with {options}"
    return (
        "No simple cause (an offset, gaps, overlap order, clip ends or length) explains them all."
    )


def _rules() -> Iterator[LabelRule]:
    choices = {
        key: get_args(field.annotation) or range(-MAX_OFFSET, MAX_OFFSET + 1)
        for key, field in LabelRule.model_fields.items()
    }
    for values in itertools.product(*choices.values()):
        yield LabelRule.model_validate(dict(zip(choices, values, strict=True)))
