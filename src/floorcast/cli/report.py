from pathlib import Path

import click

from floorcast.cli import _options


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
def command(runs: tuple[Path, ...], output: Path | None, split: str | None) -> None:
    """Write one offline page about one run or several, and say what the evidence supports."""
    from floorcast.report.run_page import REPORT, write_report
    from floorcast.store.runs import Run

    output = output or (runs[0] / REPORT if len(runs) == 1 else Path(REPORT))
    for part in write_report(output, list(map(Run, runs)), split):
        if part.sentence:
            click.echo(f"{part.title}: {part.sentence}")
    click.echo(output)
