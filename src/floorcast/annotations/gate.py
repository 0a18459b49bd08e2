"""The gate: results on annotated windows are provisional until that very version passes an audit."""

from pathlib import Path

from floorcast.annotations.table import Annotations
from floorcast.formats.files import read_json
from floorcast.settings import digest

PLAN, RESULTS = "plan.json", "results.json"
PROVISIONAL = "provisional"


def gate_notes(annotations: Annotations, audit: Path | None) -> tuple[str, ...]:
    """The audit's latest result decides, and only under the plan that it was drawn with."""
    if audit is None or not (audit / RESULTS).is_file():
        return (PROVISIONAL,)
    plan, result = read_json(audit / PLAN), read_json(audit / RESULTS)[-1]
    applies = plan["version"] == annotations.version and result["plan"] == digest(plan)
    return () if applies and result["passed"] else (PROVISIONAL,)
