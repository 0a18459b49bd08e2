from pathlib import Path

import click

from floorcast.cli import _options
from floorcast.errors import FloorcastError


@click.command("import-forecasts")
@click.argument("systems", nargs=-1, required=True, metavar="NAME=FOLDER...")
@click.option("--store", type=_options.PATH, required=True, help="The store to score them on.")
@click.option(
    "--split",
    "splits",
    multiple=True,
    type=click.Choice(["calibration", "select", "out_of_fold", "test"]),
    help="Import this split; repeat for more [default: calibration, select, and test if present].",
)
@click.option(
    "--check-alignment/--no-check-alignment",
    default=True,
    help="Refuse forecasts that seem to be shifted by a row or in another class order, or "
    "override that suspicion.",
)
@_options.assignments
@_options.output("The run folder.")
def command(
    systems: tuple[str, ...],
    store: Path,
    splits: tuple[str, ...],
    check_alignment: bool,
    assignments: tuple[str, ...],
    output: Path,
) -> None:
    """Make a run from any system's forecasts, to score, freeze, test and compare.

    FOLDER holds RECORDING.npz, or RECORDING,VIEW.npz where there are several views, with `probs`
    [T, 10, 3] and optionally `enter`, `yield` and `valid`. EgoSpeak's .npy files are read too.
    Repeat a NAME for further seeds.
    """
    from floorcast.settings import parse_assignments
    from floorcast.training.importing import import_forecasts

    folders: dict[str, list[Path]] = {}
    for system in systems:
        name, _, folder = system.partition("=")
        if not (name and folder):
            raise FloorcastError(f"{system}: expected NAME=FOLDER")
        folders.setdefault(name, []).append(Path(folder).expanduser())
    changes = parse_assignments(assignments)
    run = import_forecasts(
        folders, store, output, changes, splits=splits, check_alignment=check_alignment
    )
    if run.index["imported"]["splits"] == ["test"]:
        click.echo("these are test forecasts alone: `freeze` and `test` score them", err=True)
    click.echo(run.path / "metrics.csv")
