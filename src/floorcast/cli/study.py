from pathlib import Path

import click

from floorcast import registry
from floorcast.cli import _options

NAMES = ["stage-one", "stage-two", "oracle-screen", "visible-speakers", "track-controls", "all"]


@click.command("study")
@click.argument("name", type=click.Choice(NAMES))
@click.option("--easycom", type=_options.PATH, help="EasyCom's folder.")
@click.option("--egospeak", type=_options.PATH, help="EgoSpeak's unpacked EasyCom.tar.gz.")
@click.option("--base", type=_options.PATH, help="EgoSpeak's weights [default: train a base].")
@click.option("--test", is_flag=True, help="Freeze every run, then score the stages on test.")
@click.option("--rehearse", is_flag=True, help="The same steps on rendered data and tiny models.")
@click.option("--set", "assignments", multiple=True, metavar="STEP.KEY=VALUE", help="A setting.")
@click.option(
    "-o",
    "--output",
    type=_options.OUTPUT,
    default="study",
    show_default=True,
    help="The folder that the studies share.",
)
@_options.device
@_options.workers
def command(
    name: str,
    easycom: Path | None,
    egospeak: Path | None,
    base: Path | None,
    assignments: tuple[str, ...],
    output: Path,
    device: str | None,
    jobs: int,
    ray: str | None,
    **flags: bool,
) -> None:
    """Go from the downloads to a study's table. The same command resumes after a kill."""
    from floorcast.settings import parse_assignments
    from floorcast.training.jobs import Workers

    changes, workers = parse_assignments(assignments), Workers(jobs, ray, device)
    study = registry.find("pipelines", "easycom").study
    study(name, output, easycom, egospeak, base, changes, workers=workers, say=click.echo, **flags)
