from pathlib import Path

import click

from floorcast.cli import _options


@click.command("export")
@click.argument("run", type=_options.PATH)
@_options.output("The new model folder.")
@click.option("--condition", help="Which condition, if the run has several.")
@click.option("--seed", type=int, help="Which seed [default: the first].")
@click.option(
    "--with",
    "parts",
    multiple=True,
    type=_options.PATH,
    help="The run of another stage's network, such as voice-activity [default: the bundled ones].",
)
@click.option(
    "--set", "settings", multiple=True, metavar="STAGE.KEY=VALUE", help="A stage's option."
)
@click.option("--half", is_flag=True, help="Store the weights in 16 bits, at half the size.")
def command(
    run: Path,
    output: Path,
    condition: str | None,
    seed: int | None,
    parts: tuple[Path, ...],
    settings: tuple[str, ...],
    half: bool,
) -> None:
    """Write a run's model as ONNX, checked against PyTorch."""
    from floorcast.settings import parse_assignments
    from floorcast.training.export import export

    export(run, output, condition, seed, parts, parse_assignments(settings), half)
    click.echo(output)
