from pathlib import Path

import click

from floorcast.cli import _options


@click.command("freeze")
@click.argument("folder", metavar="RUN", type=_options.PATH)
@click.option(
    "--earlier-look",
    "earlier_looks",
    multiple=True,
    metavar="TEXT",
    help="Declare a look at the test split that was taken elsewhere.",
)
def command(folder: Path, earlier_looks: tuple[str, ...]) -> None:
    """Fix a run's recipe, checkpoints, thresholds, annotations and event protocol, for testing."""
    from floorcast.report.run_page import write_run_report
    from floorcast.store.ledger import declare_look, looks
    from floorcast.store.runs import Run
    from floorcast.store.seal import freeze

    run = Run(folder)
    store, seal = run.store(), freeze(run)
    for what in earlier_looks:
        declare_look(store, what)
    write_run_report(run)
    click.echo(f"{folder} is frozen as {seal}; looks at the test split so far: {len(looks(store))}")
