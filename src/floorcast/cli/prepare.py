from pathlib import Path
from typing import Any

import click

from floorcast import registry
from floorcast.cli import _options


class Corpora(click.Group):
    """One subcommand for each reader, with an option for each of its settings."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return registry.names("readers")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Without importing them, so that a broken plug-in hides no other."""
        with formatter.section("Commands"):
            formatter.write_text(", ".join(self.list_commands(ctx)))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        from floorcast.corpora.recording import SPLITS
        from floorcast.store.prepare import prepare

        reader = registry.find("readers", cmd_name)

        @click.command(cmd_name, help=reader.__doc__)
        @click.argument("source", type=_options.PATH)
        @_options.output("The store to make or update.")
        @click.option("--drop", is_flag=True, help="Drop stored recordings that SOURCE lacks.")
        @click.option(
            "--unseal", is_flag=True, help="Let recordings leave test. It counts as a look."
        )
        def corpus(source: Path, output: Path, drop: bool, unseal: bool, **options: Any) -> None:
            given = {key: value for key, value in options.items() if value is not None}
            store = prepare(cmd_name, source, output, given, drop=drop, unseal=unseal)
            counts = ", ".join(f"{len(store.names(split))} {split}" for split in SPLITS)
            hours = sum(entry.rows for entry in store.entries.values()) / 18_000
            click.echo(f"{output}: {hours:.2f} h; recordings: {counts}")
            if store.facts.get("label_check", {}).get("passed"):  # a failed one is a caveat
                click.echo(store.facts["label_check"]["message"])
            for caveat in store.facts.get("caveats", []):
                click.echo(caveat)

        for name, field in reader.Options.model_fields.items():
            flag = {"is_flag": True, "default": None} if field.annotation is bool else {}
            click.option(f"--{name.replace('_', '-')}", help=field.description, **flag)(corpus)  # type: ignore[arg-type]
        return corpus


@click.group("prepare", cls=Corpora)
def command() -> None:
    """Read a corpus into a store."""
