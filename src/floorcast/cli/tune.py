from pathlib import Path

import click

from floorcast.cli import _options


@click.command("tune")
@_options.calls
@click.option(
    "--cut-offs", type=click.FloatRange(0, 100), metavar="PERCENT", help="The most that you accept."
)
@click.option(
    "--delay",
    type=click.FloatRange(0, 5),
    metavar="SECONDS",
    help="The mean that you accept [default: the present one].",
)
@_options.output("The new model folder.")
def command(
    calls: tuple[Path, ...],
    wearer: str | None,
    model: Path | None,
    jobs: int,
    cut_offs: float | None,
    delay: float | None,
    output: Path,
) -> None:
    """Fit the model's fusion and policy to your recorded calls. They need no labels."""
    from floorcast.agents.evaluation.page import figures_table
    from floorcast.agents.evaluation.tuning import tune

    summary = tune(calls, wearer, output, model, cut_off_percent=cut_offs, delay_s=delay, jobs=jobs)
    settings = ", ".join(f"{name} = {value:g}" for name, value in summary["policy"].items())
    verdict = f"has {settings}" if summary["tuned"] else "keeps the defaults: tuning did not help"
    title = f"Held out: {summary['turn_ends']} turn ends and {summary['pauses']} pauses"
    systems = {name: summary[name] for name in ("before", "after")}
    click.echo(title)
    click.echo(figures_table(systems, title, f"{output} {verdict}.").text())
    for note in summary["notes"]:
        click.echo(f"warning: {note}", err=True)
