from pathlib import Path

import click

from floorcast.cli import _options


@click.command("export")
@click.argument("run", type=_options.PATH)
@_options.output("The new model folder.")
@click.option("--condition", help="Which condition, if the run has several.")
@click.option("--seed", type=int, help="Which seed [default: the first].")
@click.option("--listener", type=_options.PATH, help="A listener's run [default: the bundled one].")
@click.option("--ending", multiple=True, metavar="KEY=VALUE", help="A weight for a turn's end.")
@click.option("--half", is_flag=True, help="Store the weights in 16 bits, at half the size.")
def command(
    run: Path,
    output: Path,
    condition: str | None,
    seed: int | None,
    listener: Path | None,
    ending: tuple[str, ...],
    half: bool,
) -> None:
    """Write a run's model as ONNX, checked against PyTorch."""
    from floorcast.settings import parse_assignments
    from floorcast.training.export import export

    export(run, output, condition, seed, listener, parse_assignments(ending), half)
    click.echo(output)
