from pathlib import Path

import click

from floorcast.cli import _options
from floorcast.cli.predict import check_output, deliver

SAMPLE = Path(__file__).parents[1] / "voice" / "sample" / "booking"
NOTE = (
    "A made-up call, synthesised with Piper's ljspeech and john voices (public-domain recordings)."
)


@click.command("demo")
@click.option(
    "-o", "--output", type=_options.PATH, default="floorcast-demo.html", show_default=True
)
def command(output: Path) -> None:
    """Forecast a short synthesised call, and write its page."""
    import floorcast

    check_output(output)
    model = floorcast.load()
    conversation = model.open(SAMPLE.with_suffix(".opus"), 1, SAMPLE.with_suffix(".ctm"))
    forecast = model.predict(conversation)
    deliver(conversation, forecast, output, NOTE)
    deliver(conversation, forecast, None)
    click.echo(f"{NOTE}\nOpen {output} to hear it and watch the forecast.")
