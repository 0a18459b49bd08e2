from pathlib import Path

import click

from floorcast.cli import _options
from floorcast.errors import FloorcastError


@click.command("test")
@click.argument("folder", metavar="RUN", type=_options.PATH)
@click.option(
    "--annotations",
    type=_options.PATH,
    help="Score a tested run's stored forecasts again with this table. It is no new look.",
)
@click.option("--audit", type=_options.PATH, help="The folder of those annotations' audit.")
@_options.device
def command(folder: Path, annotations: Path | None, audit: Path | None, device: str | None) -> None:
    """Score a frozen run on the test split, which adds a look to the store's ledger."""
    from floorcast.store.ledger import looks
    from floorcast.store.runs import Run

    if annotations:
        from floorcast.training.rescoring import score_test_again

        run = score_test_again(folder, annotations, audit)
        click.echo("the stored test forecasts were scored again; this was no new look", err=True)
    elif audit:
        raise FloorcastError("an audit needs the annotations that it is of; give --annotations")
    else:
        if Run(folder).recipe.imported:  # which needs no torch
            from floorcast.training.importing import score_imported_test

            run = score_imported_test(folder)
        else:
            from floorcast.training.runner import score_test

            run = score_test(folder, device)
        click.echo(f"this was look {len(looks(run.store()))} at the test split", err=True)
    click.echo(run.path / "metrics.csv")
