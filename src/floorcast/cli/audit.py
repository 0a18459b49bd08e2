from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from floorcast.cli import _options


@click.group("audit")
def command() -> None:
    """Check annotations against people's verdicts: draw a sample, then read the verdicts."""


@command.command()
@click.argument("labels", type=_options.PATH)
@click.option("--store", type=_options.PATH, required=True, help="The store that was annotated.")
@click.option("--size", type=click.IntRange(1), default=200, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--kappa", type=float, help="The bar for each kind's kappa [default: 0.6].")
@click.option("--kappa-low", type=float, help="The bar for its interval's low end [default: 0.4].")
@_options.output("A new folder for the audit.")
def draw(labels: Path, store: Path, size: int, seed: int, output: Path, **bar: float) -> None:
    """Fix the bar, draw a stratified sample of LABELS, and write the review page."""
    from floorcast.annotations.plan import Bar, draw_plan
    from floorcast.annotations.table import Annotations
    from floorcast.report.review import PAGE, write_audit
    from floorcast.store.store import Store

    opened = Store(store, sealed=False)  # nothing is fitted or scored
    given = {name: value for name, value in bar.items() if value is not None}
    plan = draw_plan(Annotations(labels), opened, size, seed, Bar.parse(given, "the bar"))
    write_audit(output, plan, opened)
    click.echo(f"{output / PAGE}: {len(plan.items)} items of version {plan.version}")


@command.command()
@click.argument("audit", type=_options.PATH)
@click.argument("verdicts", type=_options.PATH)
@click.option("--record", is_flag=True, help="Add each item's review state to the labels' table.")
def read(audit: Path, verdicts: Path, record: bool) -> None:
    """Judge an AUDIT by VERDICTS: the page's file, or any table that people labelled."""
    from floorcast.annotations.gate import judge

    result = judge(audit, verdicts, record)
    for kind, found in result["kinds"].items():
        click.echo("\n".join(_describe(kind, found, result["bar"])))
    outcome = "passed" if result["passed"] else "failed: results on it stay provisional"
    click.echo(f"version {result['version']} {outcome}")


def _describe(kind: str, found: dict[str, Any], bar: dict[str, float]) -> Iterator[str]:
    def figure(ends: dict[str, float | None]) -> str:
        shown = "{value:.3f} [{low:.3f}, {high:.3f}]"
        return "undefined" if ends["value"] is None else shown.format_map(ends)

    yield f"{kind.upper()}: {found['answered']} of {found['items']} items have a verdict"
    yield f"  agreement {figure(found['agreement'])}, kappa {figure(found['kappa'])}"
    yield "  label   verdict  items  share of the table"
    for label, verdicts in found["confusion"].items():
        for verdict, cell in verdicts.items():
            if cell["count"] or verdict != "unsure":
                yield f"  {label:8}{verdict:8}{cell['count']:6}  {figure(cell)}"
    if short := found["short_of"]:
        hint = "; a larger sample may settle it" if short == ["kappa_low"] else ""
        yield f"  below the bar for {', '.join(f'{name} ({bar[name]:g})' for name in short)}{hint}"
