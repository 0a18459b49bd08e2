from pathlib import Path

import click

from floorcast.cli import _options


@click.command("test")
@click.argument("folder", metavar="RUN", type=_options.PATH)
@_options.device
def command(folder: Path, device: str | None) -> None:
    """Score a frozen run on the test split. Each use adds a look to the store's ledger."""
    from floorcast.experiments.runner import score_test
    from floorcast.store.ledger import looks

    run = score_test(folder, device)
    click.echo(f"this was look {len(looks(run.store()))} at the test split", err=True)
    click.echo(run.path / "metrics.csv")
