from pathlib import Path
from typing import Any

import click

from floorcast.cli import _options


@click.command("render")
@_options.output("A new folder.")
@click.option("--data", type=_options.PATH, help="A folder with ami/, voices/ and faces/.")
@click.option("--seconds", type=float, help="The length of each of the twelve sessions.")
@click.option("--height", type=int, help="Of the picture: a multiple of 18, up to 1080.")
@click.option("--seed", type=int)
@_options.assignments
def command(output: Path, assignments: tuple[str, ...], **named: Any) -> None:
    """Make a synthetic corpus in EasyCom's and EgoSpeak's layouts.

    Without --data, its timing, voices and faces are made up.
    """
    from floorcast.corpora.render import Options, render
    from floorcast.settings import parse_assignments

    given = {key: value for key, value in named.items() if value is not None}
    render(output, Options.parse(given | parse_assignments(assignments), "render"))
    click.echo(f"{output}: rendered; read it with `prepare easycom` and `prepare egospeak`")
