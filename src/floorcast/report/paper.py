"""A folder for a paper: one table across runs, figures, and the facts of the method."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from floorcast.errors import FloorcastError
from floorcast.formats.files import write_json, write_text
from floorcast.report.comparison import is_clear, qualifiers
from floorcast.report.methods import method_facts, method_paragraph
from floorcast.report.print_figures import write_events, write_horizons
from floorcast.report.results import Entrant
from floorcast.report.same_rows import (
    Choice,
    conditions_of,
    on_same_rows,
    one_condition,
    paired_difference,
)
from floorcast.report.tables import Table, latex_text, markdown_text
from floorcast.report.wording import MISSING, capital, metric_name, number, sentences, with_interval

COLUMNS = (
    ("map", "0.2"),
    ("map", "mean"),
    ("onset_ap", "mean"),
    ("offset_ap", "mean"),
    ("false_entry_at_50", ""),
    ("false_yield_at_50", ""),
)
CAPTIONS = {
    "horizons": "Average precision at each horizon, as a mean over seeds.",
    "events": "False rates against recall, at the first seed.",
}
PREAMBLE = r"""\documentclass[twocolumn]{article}
\usepackage{booktabs,graphicx}
\begin{document}
"""


def write_paper(
    folder: str | Path,
    runs: Sequence[Choice],
    *,
    labels: Mapping[Choice, str] | None = None,
    against: Choice | None = None,
    split: str | None = None,
    mode: str | None = None,
) -> Path:
    """`runs` are whole runs or "RUN:CONDITION". Differences are from `against`, or the first."""
    folder = Path(folder)
    every = {
        (run.path.resolve(), c): (run, c) for choice in runs for run, c in conditions_of(choice)
    }

    def place(choice: Choice) -> int:
        named = [at for at, (_, condition) in enumerate(every) if condition == choice]
        if len(named) == 1:
            return named[0]
        run, condition = one_condition(choice)
        if (run.path.resolve(), condition) not in every:
            raise FloorcastError(f"{choice} is not among the conditions that are given")
        return list(every).index((run.path.resolve(), condition))

    shown = on_same_rows(list(every.values()), split, mode)
    for choice, label in (labels or {}).items():
        shown[place(choice)] = shown[place(choice)]._replace(name=label)
    table, facts = _table(shown, shown[place(against) if against else 0]), method_facts(shown)
    write_horizons(folder / "horizons", shown)
    drawn = ["horizons"] + ["events"] * write_events(folder / "events", shown)
    write_text(
        folder / "table.tex", table.latex().replace("{table}", "{table*}").replace("htbp", "t")
    )
    write_text(folder / "table.md", table.markdown())
    write_json(folder / "methods.json", facts)
    write_text(folder / "methods.tex", latex_text(method_paragraph(facts)) + "\n")
    write_text(folder / "methods.md", markdown_text(method_paragraph(facts)) + "\n")
    figures = "".join(
        f"\\begin{{figure}}[t]\n\\includegraphics[width=\\linewidth]{{{name}.pdf}}\n"
        f"\\caption{{{latex_text(sentences(CAPTIONS[name], *facts['marks']))}}}\n\\end{{figure}}\n"
        for name in drawn
    )
    body = f"\\input{{table}}\n\\sloppy\\input{{methods}}\n{figures}\\end{{document}}\n"
    write_text(folder / "paper.tex", PREAMBLE + body)
    return folder


def _table(shown: Sequence[Entrant], reference: Entrant) -> Table:
    def cell(entrant: Entrant, metric: str, horizon: str) -> str:
        values = [line.value for line in entrant.results.lines(entrant.condition, metric, horizon)]
        spread = f" \N{PLUS-MINUS SIGN} {np.std(values, ddof=1):.2f}" if len(values) > 1 else ""
        return number(np.mean(values)) + spread if np.isfinite(values or np.nan).all() else MISSING

    columns = [own for own in COLUMNS if all(own[0] in e.results.metrics for e in shown)]
    rows, strong = [], set()
    for at, entrant in enumerate(shown):
        found = (
            None if entrant is reference else paired_difference(entrant, reference, "map", "mean")
        )
        cells = [cell(entrant, *own) for own in columns]
        rows.append([entrant.name, *cells, with_interval(found, sign="+")])
        if found and is_clear(found):
            strong.add((at, len(columns) + 1))
    header = ["", *(capital(metric_name(*own)) for own in columns), "Difference"]
    caption = sentences(
        "Means over seeds, with their standard deviation where there are several.",
        f"The difference is in mean mAP, from {reference.name}.",
        "Bold: clear of zero, with one sign in every seed. Lower false rates are better.",
        qualifiers(shown),
    )
    return Table("Forecasts of the floor", header, rows, caption, strong=frozenset(strong))
