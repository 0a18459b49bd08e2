from pathlib import Path
from typing import TYPE_CHECKING

import click

from floorcast.cli import _options
from floorcast.errors import FloorcastError

if TYPE_CHECKING:
    from floorcast.runtime.conversation import Conversation
    from floorcast.timeline.forecast import Forecast

ENDINGS = (".csv", ".json", ".html")


@click.command("predict")
@click.argument("source", metavar="INPUT", type=_options.PATH)
@_options.wearer
@click.option("--words", type=_options.PATH, help="A CTM of the words spoken.")
@click.option(
    "--mode",
    type=click.Choice(["pair", "group"], case_sensitive=False),
    help="[default: group where the input shows more than two parties]",
)
@click.option("--model", type=_options.PATH, help="An exported model [default: the bundled one].")
@click.option("--duration", type=float, help="Seconds to forecast [default: to the input's end].")
@_options.recording
@_options.output("A .csv, .json or .html file [default: print a summary].", required=False)
def command(
    source: Path,
    wearer: str | None,
    words: Path | None,
    mode: str | None,
    model: Path | None,
    duration: float | None,
    recording: str | None,
    output: Path | None,
) -> None:
    """Forecast who will speak in sound, video or an RTTM."""
    import floorcast

    check_output(output)
    loaded = floorcast.load(model)
    opened = loaded.open(source, wearer, words, mode=mode, duration=duration, recording=recording)
    deliver(opened, loaded.predict(opened), output)


def check_output(output: Path | None) -> None:
    if output and output.suffix.lower() not in ENDINGS:
        raise FloorcastError(f"{output}: the output must end in {', '.join(ENDINGS)}")


def deliver(
    conversation: "Conversation", forecast: "Forecast", output: Path | None, note: str = ""
) -> None:
    if output is None:
        from floorcast.runtime.summary import summarise

        wearer = ", ".join(sorted(conversation.wearer)) or "none"
        click.echo(f"{conversation.path.name}: wearer {wearer}, {conversation.mode}, ", nl=False)
        click.echo(summarise(forecast))
    elif output.suffix.lower() == ".html":
        from floorcast.report.forecast_page import write_forecast_page

        write_forecast_page(
            output,
            forecast,
            title=conversation.path.name,
            media=conversation.path if conversation.media else None,
            camera=conversation.camera,
            words=conversation.words,
            wearer=conversation.wearer,
            note=note,
        )
    else:
        from floorcast.formats.forecasts import write_forecast

        write_forecast(output, forecast)
