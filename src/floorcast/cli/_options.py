"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from floorcast.errors import FloorcastError

F = TypeVar("F", bound=Callable[..., Any])

ADD_TO_THEIR_OUTPUT = ("annotate",)


class GuardedPath(click.Path):
    """Every path on the command line has this type, so that no output can replace an input.

    The parameter `output` is an output, as is any of the type `OUTPUT`.
    """

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from floorcast.formats.files import same_file

        path = Path(str(super().convert(value, param, ctx)))
        if param is None or ctx is None or ctx.resilient_parsing:
            return path
        written = self is OUTPUT or param.name == "output"
        given: list[tuple[Path, bool]] = ctx.meta.setdefault(__name__, [])
        for other, also_written in given:
            if (written or also_written) and same_file(path, other):
                role = "given for two outputs" if written and also_written else "an input"
                raise FloorcastError(
                    f"{path if written else other} is {role}; write to another place"
                )
        given.append((path, written))
        return _guarded_output(path, ctx) if written else path


def _guarded_output(path: Path, ctx: click.Context) -> Path:
    from floorcast.formats.files import replacing
    from floorcast.formats.outputs import check_output

    check_output(path, reporting=ctx.command.name == "report")
    if ctx.command.name not in ADD_TO_THEIR_OUTPUT:
        ctx.find_root().with_resource(replacing(path))
    return path.resolve() if path.is_symlink() and path.is_file() else path  # the link stays


PATH = GuardedPath(path_type=Path)
OUTPUT = GuardedPath(path_type=Path)

assignments = click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Change a setting."
)
device = click.option("--device", help="cpu or cuda [default: a GPU if there is one].")
wearer = click.option(
    "--wearer", help="A channel from 0 (1 or ch1), speaker names with commas between, or none."
)
recording = click.option("--recording", help="Which recording, if the RTTM or CTM has several.")


def output(what: str, required: bool = True) -> Callable[[F], F]:
    return click.option("-o", "--output", type=OUTPUT, required=required, help=what)


def workers(command: F) -> F:
    command = click.option("--ray", metavar="ADDRESS", help="Work on this Ray cluster.")(command)
    jobs = click.option("--jobs", type=click.IntRange(1), default=1, help="Processes to work in.")
    return jobs(command)


def calls(command: F) -> F:
    for add in (
        click.option("--jobs", type=click.IntRange(1), default=1, help="Processes to work in."),
        click.option("--model", type=PATH, help="A tuned or exported model [default: bundled]."),
        click.option("--wearer", help="The agent: its channel from 0, or its file's last word."),
        click.argument("calls", nargs=-1, required=True, type=PATH),
    ):
        command = add(command)
    return command
