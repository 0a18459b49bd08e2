from pathlib import Path

import click

from floorcast.cli import _options
from floorcast.cli.predict import check_output


@click.command("evaluate")
@_options.calls
@click.option("--preset", help="The policy's [default: the model's own, or balanced].")
@_options.assignments
@click.option("--peers/--no-peers", default=True, help="Pipecat's default too, if it is installed.")
@_options.output("A .html, .csv or .json file [default: print the table].", required=False)
def command(
    calls: tuple[Path, ...],
    wearer: str | None,
    model: Path | None,
    jobs: int,
    preset: str | None,
    assignments: tuple[str, ...],
    peers: bool,
    output: Path | None,
) -> None:
    """Replay the policy on your recorded calls. They need no labels.

    CALLS are files or folders: two channels, a file for each side, or eot-bench's tables.
    """
    from floorcast.agents.evaluation import page
    from floorcast.agents.evaluation.evaluate import OURS, evaluate_calls
    from floorcast.formats.files import write_json
    from floorcast.formats.tables import write_table
    from floorcast.settings import parse_assignments

    check_output(output)
    ending, settings = output.suffix.lower() if output else "", parse_assignments(assignments)
    evaluation = evaluate_calls(
        calls, wearer, model, preset, settings, peers=peers, presets=ending == ".html", jobs=jobs
    )
    summary = evaluation.summary()
    if output and ending == ".html":
        page.write_evaluation_page(output, evaluation)
    elif output and ending == ".json":
        write_json(output, summary)
    elif output:
        write_table(output, *page.spreadsheet({OURS: summary} | summary["compared"], summary))
    table = page.summary_table(summary)
    click.echo(f"{table.title}\n{table.text()}")
    for note in summary["notes"]:
        click.echo(f"warning: {note}", err=True)
