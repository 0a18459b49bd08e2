from pathlib import Path

import click

from floorcast.cli import _options
from floorcast.errors import FloorcastError


@click.command("extract")
@click.argument("store", type=_options.PATH)
@click.argument("features", nargs=-1, required=True, metavar="FEATURE...")
@click.option("--as", "name", help="Store the feature under this name.")
@_options.assignments
@_options.device
@_options.workers
def command(
    store: Path,
    features: tuple[str, ...],
    name: str | None,
    assignments: tuple[str, ...],
    device: str | None,
    jobs: int,
    ray: str | None,
) -> None:
    """Compute frozen features, such as logmel, wav2vec2, resnet, whisper, omni or text.

    It resumes after a kill. With several features, set one's option as FEATURE.KEY=VALUE.
    """
    from floorcast.settings import parse_assignments
    from floorcast.training.extract import extract
    from floorcast.training.jobs import Workers

    if name and len(features) > 1:
        raise FloorcastError("--as names one feature; give the others in another command")
    given = parse_assignments(assignments)
    own = {kind: given.pop(kind) for kind in features if isinstance(given.get(kind), dict)}
    for kind in features:
        options = given | own.get(kind, {})
        stored = extract(store, kind, options, name=name, workers=Workers(jobs, ray, device))
        click.echo(f"{store}: {stored} is ready")
