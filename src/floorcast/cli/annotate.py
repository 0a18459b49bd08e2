from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from floorcast.cli import _options
from floorcast.errors import FloorcastError

if TYPE_CHECKING:
    from floorcast.annotations.answers import Ask


@click.command("annotate")
@click.argument("store", type=_options.PATH)
@click.option("--model", help="A Hugging Face name or folder; with --address, the server's name.")
@click.option("--address", help="An OpenAI-compatible address, such as http://localhost:8000/v1.")
@click.option("--from-ami", type=_options.PATH, help="Import AMI's dialogue acts: zip or folder.")
@click.option("--from-easycom", is_flag=True, help="Import EasyCom's target of speech.")
@click.option(
    "--split",
    "splits",
    multiple=True,
    default=("calibration", "select"),
    show_default=True,
    type=click.Choice(["train", "calibration", "select", "test"]),
)
@click.option("--mode", type=click.Choice(["group", "pair"]), help="[default: group, if any]")
@click.option("--limit", type=click.IntRange(1), help="Have the model label a sample of this size.")
@click.option("--seed", type=click.IntRange(0), default=0, help="For that sample.")
@click.option("--prompt", type=_options.PATH, help="A text file with {transcript} and {question}.")
@click.option(
    "--max-tokens",
    type=click.IntRange(1),
    help="For each answer [default: 8, or 4096 for a model that reasons first].",
)
@_options.device
@_options.output("The annotation table to make or add to.")
def command(
    store: Path,
    model: str | None,
    address: str | None,
    from_ami: Path | None,
    from_easycom: bool,
    splits: tuple[str, ...],
    mode: str | None,
    limit: int | None,
    seed: int,
    prompt: Path | None,
    max_tokens: int | None,
    device: str | None,
    output: Path,
) -> None:
    """Label entry and yield opportunities with a language model, or import a corpus's labels.

    It resumes. A server's key is read from FLOORCAST_API_KEY.
    """
    from floorcast.annotations import labelling
    from floorcast.annotations.ami import ami_annotations
    from floorcast.annotations.easycom import easycom_annotations
    from floorcast.annotations.opportunities import recordings_of
    from floorcast.annotations.people import add_beside_people
    from floorcast.annotations.table import Annotations
    from floorcast.formats.files import read_text
    from floorcast.store.store import Store

    if sum(map(bool, (model, from_ami, from_easycom))) != 1:
        raise FloorcastError("give one of --model, --from-ami and --from-easycom")
    if not model and (address or limit or prompt):
        raise FloorcastError("--address, --limit and --prompt go with --model")
    opened = Store(store, sealed=False)  # nothing is fitted or scored
    recordings = list(recordings_of(opened, splits))
    if model:
        added = labelling.label_with_model(
            recordings,
            output,
            model,
            lambda: _connect(model, address, device),
            prompt=read_text(prompt) if prompt else labelling.PROMPT,
            mode=mode,
            limit=limit,
            seed=seed,
            max_tokens=max_tokens,
        )
    else:
        if from_ami:
            imported = ami_annotations(from_ami, recordings, mode)
        else:
            imported = easycom_annotations(recordings)
        added = add_beside_people(output, imported, {each.name: each for each in recordings})
    if not output.exists():
        raise FloorcastError("there are no labels for any window of these recordings")
    table = Annotations(output)
    click.echo(f"{output}: {added} added; version {table.version}")
    counts = Counter((row.moment.kind.upper(), row.label) for row in table.current.values())
    click.echo(", ".join(f"{kind} {label} {n}" for (kind, label), n in sorted(counts.items())))
    if model:
        click.echo("These are model-labelled: results on them are provisional until an audit.")


def _connect(model: str, address: str | None, device: str | None) -> "Ask":
    if address:
        from floorcast.annotations.chat_server import ChatServer

        return ChatServer(address, model)
    from floorcast.training.local_labeller import LocalLabeller

    return LocalLabeller(model, device)
