from pathlib import Path

import click

from floorcast.cli import _options


@click.command("run")
@click.argument("recipe")
@click.option("--store", type=_options.PATH, required=True, help="A prepared store.")
@click.option("--base", type=_options.PATH, help="A base's checkpoint, or RUN[:CONDITION[:SEED]].")
@click.option(
    "--folds",
    type=int,
    metavar="N",
    help="Also cross-validate in N folds by recording, for out-of-fold scores.",
)
@_options.assignments
@_options.output("The run folder.")
@_options.device
@_options.workers
def command(
    recipe: str,
    store: Path,
    base: Path | None,
    folds: int | None,
    assignments: tuple[str, ...],
    output: Path,
    device: str | None,
    jobs: int,
    ray: str | None,
) -> None:
    """Train and score a recipe's conditions and seeds.

    RECIPE is a TOML file or a built-in name. The same command resumes after a kill.
    """
    from floorcast.settings import parse_assignments
    from floorcast.training.jobs import Workers
    from floorcast.training.runner import run_recipe

    changes = parse_assignments(assignments) | ({"base": str(base)} if base else {})
    run = run_recipe(recipe, store, output, changes, Workers(jobs, ray, device), folds)
    click.echo(run.path / "metrics.csv")
