import sys
from pathlib import Path

import click

from floorcast.cli import _options
from floorcast.errors import FloorcastError


@click.command("listen")
@click.argument("source", metavar="[INPUT]", type=_options.PATH, required=False)
@click.option("--wearer", help="A channel from 0 (1 or ch1), or none.")
@click.option("--rate", type=int, default=16_000, show_default=True, help="Of a microphone or -.")
@click.option("--channels", type=click.IntRange(1), default=1, help="Of a microphone or -.")
@click.option(
    "--encoding",
    type=click.Choice(["s16", "f32", "mulaw", "alaw"], case_sensitive=False),
    help="Of -; s16 and f32 are little-endian [default: s16].",
)
@click.option("--microphone", help="Its number, or part of its name [default: the system's].")
@click.option(
    "--mode",
    type=click.Choice(["pair", "group"], case_sensitive=False),
    help="[default: group for more than two channels]",
)
@click.option("--model", type=_options.PATH, help="An exported model [default: the bundled one].")
@click.option("--preset", help="The policy's: balanced, eager, patient, dictation or meeting.")
@_options.assignments
@click.option("--json", "as_json", is_flag=True, help="Write a line of JSON for each row.")
def command(
    source: Path | None,
    wearer: str | None,
    rate: int,
    channels: int,
    encoding: str | None,
    microphone: str | None,
    mode: str | None,
    model: Path | None,
    preset: str | None,
    assignments: tuple[str, ...],
    as_json: bool,
) -> None:
    """Watch forecasts and decisions live.

    With no INPUT it listens to the microphone. A file is read in real time, and - is raw
    samples on standard input.
    """
    import numpy as np

    import floorcast
    from floorcast.formats.media import probe
    from floorcast.frontend.activity import choose_wearer, default_mode
    from floorcast.limits import check_sound
    from floorcast.runtime import monitor, sources
    from floorcast.runtime.policy import Policy, can_decide
    from floorcast.settings import parse_assignments

    if encoding and str(source) != "-":
        raise FloorcastError("--encoding is for raw samples on standard input; give - as INPUT")
    if microphone and source is not None:
        raise FloorcastError("give --microphone or INPUT, not both")
    if source is None:
        name, blocks = "the microphone", sources.from_microphone(microphone, rate, channels)
    elif str(source) == "-":
        name = "standard input"
        blocks = sources.from_pipe(sys.stdin.buffer, encoding or "s16", channels)  # type: ignore[arg-type]
    else:
        info = probe(source)
        if not info.rate:
            raise FloorcastError(f"{source}: the file has no sound")
        rate, channels = info.rate, info.channels
        name, blocks = str(source), sources.from_file(source, rate)
    check_sound(rate, channels, name)
    loaded, mode = floorcast.load(model), mode or default_mode(channels)
    names = [f"ch{channel}" for channel in range(channels)]
    chosen = set() if loaded.first_person and not wearer else choose_wearer(wearer, names, name)
    own = np.isin(names, list(chosen))
    if own.all():
        raise FloorcastError(f"{name}: that leaves no channel for others")
    stream = loaded.stream(rate, mode=mode, channels=channels - len(chosen))
    policy = Policy.for_model(loaded, preset, mode)
    policy.configure(**parse_assignments(assignments))
    show = monitor.Panel() if sys.stdout.isatty() else monitor.as_line
    for block in blocks:
        rows = stream.push(block[~own].T, block[own].mean(axis=0) if chosen else None)
        for index in range(len(rows)):
            row = rows[index : index + 1]
            decision = policy.decide(row)[0] if can_decide(row) else None
            click.echo((monitor.as_json if as_json else show)(row, decision))
