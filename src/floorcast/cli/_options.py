"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

PATH = click.Path(path_type=Path)

assignments = click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Change a setting."
)
device = click.option("--device", help="cpu or cuda [default: a GPU if there is one].")
wearer = click.option(
    "--wearer", help="A channel from 0 (1 or ch1), speaker names with commas between, or none."
)
recording = click.option("--recording", help="Which recording, if the RTTM or CTM has several.")


def output(what: str, required: bool = True) -> Callable[[F], F]:
    return click.option("-o", "--output", type=PATH, required=required, help=what)


def workers(command: F) -> F:
    command = click.option("--ray", metavar="ADDRESS", help="Work on this Ray cluster.")(command)
    jobs = click.option("--jobs", type=click.IntRange(1), default=1, help="Processes to work in.")
    return jobs(command)
