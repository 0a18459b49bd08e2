from pathlib import Path
from typing import Any

import click

from floorcast.cli import _options
from floorcast.errors import FloorcastError


@click.command("report")
@click.argument("runs", nargs=-1, required=True, type=_options.PATH, metavar="RUN...")
@_options.output(
    "A .html page, or tables as .md or .tex [default: report.html, inside a single run].",
    required=False,
)
@click.option(
    "--split",
    type=click.Choice(["calibration", "select", "out_of_fold", "test"]),
    help="[default: the first that was scored of test, out_of_fold and select]",
)
@click.option(
    "--paper", type=_options.OUTPUT, metavar="DIR", help="Write a paper's folder instead."
)
@click.option("--label", "labels", multiple=True, metavar="RUN:CONDITION=TEXT", help="For --paper.")
@click.option("--against", metavar="RUN:CONDITION", help="For --paper [default: the first].")
@click.option("--mode", type=click.Choice(["group", "pair"]), help="For --paper.")
def command(
    runs: tuple[Path, ...],
    output: Path | None,
    split: str | None,
    paper: Path | None,
    labels: tuple[str, ...],
    against: str | None,
    mode: str | None,
) -> None:
    """Write one offline page about one run or several, and say what the evidence supports.

    With --paper, a RUN may be RUN:CONDITION.
    """
    if output if paper else labels or against or mode:
        raise FloorcastError("give either -o, or --paper with any of --label, --against and --mode")
    if paper:
        from floorcast.report.paper import write_paper

        for label in (label for label in labels if "=" not in label):
            raise FloorcastError(f"{label}: expected RUN:CONDITION=TEXT")
        named: dict[Any, str] = dict(label.split("=", 1) for label in labels)
        write_paper(paper, runs, labels=named, against=against, split=split, mode=mode)
        click.echo(paper / "paper.tex")
        return
    from floorcast.report.run_page import REPORT, write_report
    from floorcast.store.runs import Run

    output = output or (runs[0] / REPORT if len(runs) == 1 else Path(REPORT))
    for part in write_report(output, list(map(Run, runs)), split):
        if part.sentence:
            click.echo(f"{part.title}: {part.sentence}")
    click.echo(output)
