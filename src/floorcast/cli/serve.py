from pathlib import Path

import click

from floorcast.cli import _options


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other needs a token.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="0: any free."
)
@click.option("--model", type=_options.PATH, help="A tuned or exported model [default: bundled].")
@click.option("--token", envvar="FLOORCAST_TOKEN", show_envvar=True, help="What clients must give.")
@click.option(
    "--allow-origin", "origins", multiple=True, metavar="ORIGIN", help="A site that may connect."
)
@click.option("--max-calls", type=int, help="At once [default: 200].")
@click.option("--max-message-bytes", type=int, help="[default: 4 MiB]")
@click.option("--max-speed", type=float, help="Of one call, in times real time [default: 20].")
@click.option("--idle-s", type=float, help="Close a call that is idle so long [default: 60].")
def command(
    host: str,
    port: int,
    model: Path | None,
    token: str | None,
    origins: tuple[str, ...],
    **limits: float | None,
) -> None:
    """Serve forecasts and decisions over WebSocket, to agents in any language.

    Each connection to /v1/stream is one call. The root page tries it with your microphone.
    """
    import floorcast
    from floorcast.agents.server.access import Access, Limits
    from floorcast.agents.server.app import Server, serve

    access = Access(host, token, origins)
    given = Limits.parse(
        {key: value for key, value in limits.items() if value is not None}, "serve"
    )
    server = Server(floorcast.load(model), access, given)
    serve(server, host, port, lambda address: click.echo(f"Listening on {address}"))
