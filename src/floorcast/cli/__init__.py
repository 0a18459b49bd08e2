"""The `floorcast` command. Each public module here is one subcommand, named `command`.

Modules import the library inside their functions, so that `--help` stays quick.
"""

import argparse
import contextlib
import importlib
import pkgutil
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from floorcast.errors import FloorcastError, FloorcastWarning, missing_extra
from floorcast.formats.terminal import PlainStream


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = pkgutil.iter_modules(__path__)
        return [module.name.replace("_", "-") for module in modules if module.name[0] != "_"]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"{__name__}.{cmd_name.replace('-', '_')}").command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="floorcast")
@click.option("--plugin", multiple=True, metavar="FILE", help="Your own parts, for any command.")
def floorcast(plugin: tuple[str, ...]) -> None:
    """Forecast who will hold a conversation's floor over the next two seconds."""


def main(arguments: Sequence[str] | None = None) -> int:
    with (
        contextlib.redirect_stdout(PlainStream(sys.stdout)),
        contextlib.redirect_stderr(PlainStream(sys.stderr)),
        warnings.catch_warnings(action="default", category=FloorcastWarning),
    ):
        warnings.showwarning = _show_warning
        return _run(arguments)


def _show_warning(
    message: Warning | str, category: type[Warning], *place: Any, **named: Any
) -> None:
    if issubclass(category, FloorcastWarning):
        print("warning:", " ".join(str(message).split()), file=sys.stderr)
    else:
        sys.stderr.write(warnings.formatwarning(message, category, *place[:2]))


def _load_plugins(arguments: Sequence[str] | None) -> list[str]:
    """First, and wherever they are named: a corpus is a subcommand. Returns the other arguments."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--plugin", action="append", default=[], type=Path)
    given = list(sys.argv[1:] if arguments is None else arguments)
    if not any(argument.startswith("--plugin") for argument in given):
        return given
    from floorcast import plugins

    try:
        named, rest = parser.parse_known_args(given)
    except argparse.ArgumentError as error:
        raise FloorcastError(str(error)) from None
    for path in named.plugin:
        try:
            plugins.load_file(path)
        except FloorcastError as error:
            warnings.warn(str(error), FloorcastWarning, stacklevel=1)
    return rest


def _run(arguments: Sequence[str] | None) -> int:
    try:
        return floorcast.main(_load_plugins(arguments), "floorcast", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        return 0
    except click.Abort:
        return 130
    except click.ClickException as error:
        message = error.format_message()
    except FloorcastError as error:
        message = str(error)
    except ModuleNotFoundError as error:
        message = str(missing_extra(error))
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    print("floorcast:", " ".join(message.split()), file=sys.stderr)
    return 1
