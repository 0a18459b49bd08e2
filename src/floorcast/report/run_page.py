"""The report on one run or several: a page, or its tables in Markdown or LaTeX."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from floorcast.errors import FloorcastError
from floorcast.formats.files import write_text
from floorcast.report import caveats, dense
from floorcast.report.budgets import budget_table
from floorcast.report.charts import Figure
from floorcast.report.event_plots import Mistakes, event_figure, worst_mistakes
from floorcast.report.event_tables import event_tables
from floorcast.report.folds import fold_tables, strength_tables
from floorcast.report.results import SPLITS, Results, entrants, scored_lines
from floorcast.report.shell import write_page
from floorcast.report.study import Check, Verdict, study_of
from floorcast.report.study_table import study_tables
from floorcast.report.tables import Table, latex_text, markdown_text
from floorcast.report.verdicts import conclude
from floorcast.report.wording import MISSING, number, sentences
from floorcast.store.runs import Run
from floorcast.timeline.windows import KINDS

REPORT = "report.html"
Block = Table | Figure | Mistakes


class Part(NamedTuple):
    """One run in one mode, or several runs side by side."""

    title: str
    description: str
    sections: dict[str, list[Block]]
    verdict: Verdict | None = None
    check: Check | None = None
    caveats: Sequence[str] = ()

    @property
    def sentence(self) -> str:
        return sentences(*(said.sentence for said in (self.check, self.verdict) if said))


def write_run_report(run: Run) -> None:
    write_report(run.path / REPORT, [run])


def write_report(path: Path, runs: Sequence[Run], split: str | None = None) -> list[Part]:
    """The path's ending picks the format. By default the split is the first scored of `SPLITS`."""
    suffix = path.suffix.lower()
    if suffix not in (".html", ".md", ".tex"):
        raise FloorcastError(f"{path}: a report ends in .html, .md or .tex")
    named = _named(runs)
    parts: list[Part] = []
    prefixes: dict[str, str] = {}
    scored: dict[str, Results] = {}
    for name, run in named.items():
        if not run.recipe.forecasts or not scored_lines(run):
            parts.append(_plain_part(name, run))
            continue
        for mode in Results(run, split).modes:
            title = f"{name}, {mode} view" if mode else name
            scored[title] = results = Results(run, split, mode)
            parts.append(_forecast_part(title, results))
            prefixes[title] = f"{name}/{mode}/" if mode else f"{name}/"
    if len({results.run.path for results in scored.values()}) > 1:
        scored = scored if split else _on_a_common_split(scored)
        shown = [e for part, results in scored.items() for e in entrants(results, prefixes[part])]
        marked = {part: caveats.marks(results) for part, results in scored.items()}
        caption = sentences(*(f"{part}: {said}" for part, said in marked.items() if said))
        blocks: list[Block] = [
            dense.side_by_side(shown, caption),
            dense.horizon_figure(shown, caption),
        ]
        parts.insert(0, Part("All runs", "", {"Results": blocks}))
    if suffix == ".html":
        write_page(path, "report.html", title=", ".join(named), parts=parts)
    else:
        write_text(path, "\n".join(map(_markdown if suffix == ".md" else _latex, parts)))
    return parts


def _on_a_common_split(scored: dict[str, Results]) -> dict[str, Results]:
    """One run may have been tested, or have folds, and another not."""
    split = next((s for s in SPLITS if all(s in own.splits for own in scored.values())), None)
    return {
        part: own if split in (None, own.split) else Results(own.run, split, own.mode)
        for part, own in scored.items()
    }


def _named(runs: Sequence[Run]) -> dict[str, Run]:
    """By folder name, or by path where names clash. A run that is given twice counts once."""
    distinct = {run.path.resolve(): run for run in runs}
    names = [path.name for path in distinct]
    return {
        path.name if names.count(path.name) == 1 else str(run.path): run
        for path, run in distinct.items()
    }


def _forecast_part(title: str, results: Results) -> Part:
    run = results.run
    sections: dict[str, list[Block]] = {"Results": [*study_tables(results)]}
    if results.comparisons:
        sections["Differences"] = [
            *dense.difference_tables(results),
            dense.difference_figure(results),
        ]
    sections["Horizons and seeds"] = [
        dense.horizon_figure(entrants(results), caveats.stamp(results)),
        *([dense.seed_table(results)] if len(run.seeds) > 1 else []),
        dense.split_table(results),
    ]
    if tables := [*strength_tables(run), *fold_tables(run)]:
        sections["Cross-validation"] = [*tables]
    said = caveats.forecast_caveats(results)
    for kind in KINDS:
        if tables := event_tables(results, kind):
            plots = event_figure(results, kind), worst_mistakes(results, kind)
            sections[kind.capitalize()] = [*tables, *plots]
        else:
            said.append(f"There are no {kind} scores: one-hot targets alone show no overlap.")
    sections["Budgets and provenance"] = [budget_table(run), *caveats.provenance_tables(run)]
    check = study_of(results).check(results)
    description = sentences(run.recipe.description, caveats.stamp(results))
    return Part(title, description, sections, conclude(results), check, said)


def _plain_part(title: str, run: Run) -> Part:
    """A perceiver has no study, only the lines of its metrics.csv."""
    groups = defaultdict(list)
    for line in scored_lines(run):
        metric = sentences(line.metric, line.horizon_s and f"({line.horizon_s})")
        groups[line.condition, line.split, metric, line.note, line.count].append(line.value)
    rows = [
        [
            *key[:-1],
            number(np.mean(values), 3),
            number(np.std(values, ddof=1), 3) if len(values) > 1 else MISSING,
            f"{key[-1]:,}",
        ]
        for key, values in groups.items()
    ]
    header = ["Condition", "Split", "Metric", "Note", "Mean", "Seed deviation", "Count"]
    sections: dict[str, list[Block]] = {
        "Results": [Table("Metrics", header, rows, "" if rows else "Nothing was scored.", 4)],
    }
    if run.folds:
        sections["Cross-validation"] = [*fold_tables(run)]
    sections["Budgets and provenance"] = [budget_table(run), *caveats.provenance_tables(run)]
    return Part(title, run.recipe.description, sections, caveats=caveats.store_caveats(run))


def _tables(part: Part) -> list[Table]:
    return [b for blocks in part.sections.values() for b in blocks if isinstance(b, Table)]


def _markdown(part: Part) -> str:
    said = "".join(f"- {markdown_text(caveat)}\n" for caveat in part.caveats)
    opening = [f"# {markdown_text(part.title)}\n", f"{markdown_text(part.sentence)}\n", said]
    return "\n".join([*filter(str.strip, opening), *map(Table.markdown, _tables(part))])


def _latex(part: Part) -> str:
    said = latex_text(sentences(part.sentence, *part.caveats))
    opening = [f"\\section*{{{latex_text(part.title)}}}\n", f"{said}\n"]
    return "\n".join([*opening, *map(Table.latex, _tables(part))])
