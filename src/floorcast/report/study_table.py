"""A report's first table, with the columns that its study chooses."""

from collections.abc import Sequence

from floorcast.report.budgets import unequal_among
from floorcast.report.caveats import stamp
from floorcast.report.results import Entrant, Results, entrants
from floorcast.report.study import Column, Row, study_of
from floorcast.report.tables import Table
from floorcast.report.wording import number, sentences

UNITS = "In percent, on the causal-valid timeline unless marked full."


def study_tables(results: Results) -> list[Table]:
    tables = [_own_table(results, "kept")]
    if any(results.label(name, "last") for name in results.run.conditions):
        tables.append(_own_table(results, "last"))
    tables += study_of(results).tables(results)
    return [table for table in tables if table.rows]


def figures(entrant: Entrant, columns: Sequence[Column], checkpoint: str = "kept") -> list[float]:
    _, results, condition = entrant
    return [
        results.mean(condition, metric, horizon, timeline=timeline, checkpoint=checkpoint)
        for _, metric, horizon, timeline in columns
    ]


def _own_table(results: Results, checkpoint: str) -> Table:
    study = study_of(results)
    shown, absent = study.references(results)
    shown += entrants(results)
    rows = [Row(entrant.name, figures(entrant, study.columns, checkpoint)) for entrant in shown]
    source = study.add_reported(results, rows) if checkpoint == "kept" else ""
    title = study.title
    if results.label(shown[-1].condition, "last"):
        title += ", last checkpoints" if checkpoint == "last" else ", best checkpoints"
    caption = sentences(UNITS, study.legend, stamp(results), unequal_among(shown), absent, source)
    header = ["Condition", *(column.heading for column in study.columns)]
    cells = [[name, *(number(value, 3, sign) for value in values)] for name, values, sign in rows]
    table = Table(title, header, cells, caption, folded=checkpoint == "last")
    return table.transposed("Metric") if study.transposed else table
