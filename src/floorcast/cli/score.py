from pathlib import Path
from typing import TYPE_CHECKING

import click

from floorcast.cli import _options
from floorcast.errors import FloorcastError

if TYPE_CHECKING:
    from floorcast.metrics.thresholds import Calibration


@click.command("score")
@click.argument("forecast", type=_options.PATH)
@click.argument("reference", type=_options.PATH, required=False)
@_options.wearer
@_options.recording
@click.option(
    "--thresholds",
    type=_options.PATH,
    help="Apply a thresholds.json, a model folder's, or `bundled`.",
)
@click.option("--fit-thresholds", type=_options.OUTPUT, help="Fit thresholds, and write them here.")
@click.option(
    "--mode", type=click.Choice(["pair", "group"]), help="Whose thresholds; as in predict."
)
@click.option("--recall", type=float, multiple=True, help="Percent to fit for [default: 50, 80].")
@click.option("--false-rate", type=float, multiple=True, help="Percent to fit for [default: 10].")
@click.option(
    "--mask", type=_options.PATH, help="An .npy or .npz of the causal-valid rows or pairs."
)
@click.option("--annotations", type=_options.PATH, help="Also score on annotated opportunities.")
@click.option("--audit", type=_options.PATH, help="The folder of those annotations' audit.")
@click.option(
    "--trust-reference", is_flag=True, help="Score even if it seems too short, or another's."
)
@_options.output("A metrics.csv to write [default: print a summary].", required=False)
def command(
    forecast: Path,
    reference: Path | None,
    wearer: str | None,
    recording: str | None,
    thresholds: Path | None,
    fit_thresholds: Path | None,
    mode: str | None,
    trust_reference: bool,
    output: Path | None,
    **settings: object,
) -> None:
    """Score a FORECAST table against a REFERENCE RTTM.

    FORECAST may also be a finished run, alone, to score its `select` split with other annotations
    or another mask.
    """
    from floorcast.formats.files import write_json
    from floorcast.frontend.pairing import reference_mismatch
    from floorcast.metrics.results import write_lines
    from floorcast.metrics.summary import summarise
    from floorcast.store.recipe import ScoringOptions
    from floorcast.store.runs import Run
    from floorcast.training.score_table import ScoredTable
    from floorcast.training.scoring import rescore

    given = {key: value for key, value in settings.items() if value}
    if forecast.is_dir():
        if any([reference, wearer, recording, thresholds, fit_thresholds, mode]):
            raise FloorcastError("a run has its own reference, wearers and thresholds")
        lines = rescore(Run(forecast), given)
    elif reference is None:
        raise FloorcastError("give the REFERENCE RTTM after the forecast table")
    else:
        options = ScoringOptions.parse(given, "score")
        table = ScoredTable(forecast, reference, wearer, options, recording, mode)
        cause = reference_mismatch(table.forecast, table.pool.labels, table.references[-1].valid)
        if cause and not trust_reference:
            raise FloorcastError(
                f"{reference} does not fit {forecast}: {cause}; if it is right, give "
                "--trust-reference"
            )
        lines = table.lines(_calibration(thresholds) if thresholds else None)
        if fit_thresholds:
            write_json(fit_thresholds, table.calibrate().model_dump(mode="json"))
    if output:
        write_lines(output, lines)
    else:
        click.echo(summarise(lines))


def _calibration(source: Path) -> "Calibration":
    import floorcast
    from floorcast.metrics.thresholds import parse_calibration, read_calibration

    if source.is_dir() or (str(source) == "bundled" and not source.exists()):
        model = floorcast.load(source if source.is_dir() else None)
        return parse_calibration(model.thresholds, source)
    return read_calibration(source)
