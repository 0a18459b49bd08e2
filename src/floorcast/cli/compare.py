from pathlib import Path

import click

from floorcast.cli import _options


@click.command("compare")
@click.argument("first", metavar="RUN:CONDITION")
@click.argument("second", metavar="RUN:CONDITION")
@click.option(
    "--split",
    type=click.Choice(["calibration", "select", "out_of_fold", "test"]),
    help="[default: the first that both scored of test, out_of_fold and select]",
)
@click.option("--mode", type=click.Choice(["group", "pair"]), help="[default: group, if scored]")
@_options.output("Every difference as .csv, or the table as .md or .tex.", required=False)
def command(
    first: str, second: str, split: str | None, mode: str | None, output: Path | None
) -> None:
    """Paired differences, first minus second, between conditions of any runs on the same rows."""
    from floorcast.report.comparison import compare

    comparison = compare(first, second, split, mode)
    if output:
        comparison.write(output)
    click.echo(comparison)
