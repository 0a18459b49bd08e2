"""The server's addresses, and its start and end."""

import asyncio
import contextlib
import socket
import time
from collections.abc import AsyncIterator, Callable, Mapping

from aiohttp import WSCloseCode, web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from floorcast.agents.server.access import Access, Limits
from floorcast.agents.server.batcher import Batcher
from floorcast.agents.server.connection import Connection
from floorcast.agents.server.counters import Counters
from floorcast.agents.server.session import Session
from floorcast.errors import FloorcastError
from floorcast.report.shell import TEMPLATES, render_page
from floorcast.runtime.model import Model

CLOSING_S = 2  # for a client to answer a close
SCRIPTS = ("floorcast.js", "microphone.js", "capture.js")
PAGE_HEADERS = {"Content-Security-Policy": "frame-ancestors 'none'"}


class Server:
    def __init__(
        self,
        model: Model,
        access: Access,
        limits: Limits,
        open_session: Callable[[Model, Mapping[str, str]], Session] = Session,
    ) -> None:
        if model.first_person:
            raise FloorcastError("this model does not say who speaks now, so it cannot decide")
        self._model, self._access, self._limits = model, access, limits
        self._open_session = open_session
        self._batcher, self._counters = Batcher(model), Counters()
        self._calls: dict[Connection, asyncio.Transport | None] = {}
        self._counters.open_calls.set_function(self._calls.__len__)
        self._page = render_page("microphone.html", title="Try it with your microphone")

    def application(self) -> web.Application:
        app = web.Application()
        app.router.add_get("/", self._root)
        app.router.add_get("/health", self._health)
        app.router.add_get("/metrics", self._metrics)
        app.router.add_get("/v1/stream", self._stream)
        for name in SCRIPTS:
            app.router.add_get(f"/{name}", self._script)
        app.on_response_prepare.append(self._count_refusal)
        app.cleanup_ctx.append(self._closing_idle_calls)
        app.on_shutdown.append(self._close_all)
        return app

    async def _root(self, request: web.Request) -> web.Response:
        return web.Response(text=self._page, content_type="text/html", headers=PAGE_HEADERS)

    async def _script(self, request: web.Request) -> web.Response:
        text = (TEMPLATES / request.path.lstrip("/")).read_text(encoding="utf-8")
        return web.Response(text=text, content_type="text/javascript")

    async def _health(self, request: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def _metrics(self, request: web.Request) -> web.Response:
        self._access.check(request)
        body = generate_latest(self._counters.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _stream(self, request: web.Request) -> web.WebSocketResponse:
        self._access.check(request)
        if len(self._calls) >= self._limits.max_calls:
            text = f"the server has its limit of {self._limits.max_calls} calls\n"
            raise web.HTTPServiceUnavailable(text=text, headers={"Retry-After": "1"})
        query = {key: value for key, value in request.query.items() if key != "token"}
        try:
            session = self._open_session(self._model, query)
        except FloorcastError as error:
            raise web.HTTPBadRequest(text=f"{error}\n") from None
        # Sound does not compress, and pings are answered within the rate limit.
        response = web.WebSocketResponse(
            timeout=CLOSING_S,
            autoping=False,
            compress=False,
            max_msg_size=self._limits.max_message_bytes,
        )
        call = Connection(response, session, self._batcher, self._limits, self._counters)
        self._calls[call] = request.transport
        try:
            with contextlib.suppress(ConnectionError):  # the client has gone
                await response.prepare(request)
                self._counters.calls.inc()
                await call.run()
        finally:
            del self._calls[call]
        return response

    async def _count_refusal(self, request: web.Request, response: web.StreamResponse) -> None:
        if response.status >= web.HTTPBadRequest.status_code:
            self._counters.refusals.labels(response.status).inc()

    async def _close(self, calls: list[Connection], reason: bytes) -> None:
        async def close(call: Connection, transport: asyncio.Transport | None) -> None:
            closing = call.socket.close(code=WSCloseCode.GOING_AWAY, message=reason, drain=False)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(closing, CLOSING_S)
            if transport and transport.get_write_buffer_size():  # it has stopped reading
                transport.abort()

        await asyncio.gather(*(close(c, self._calls[c]) for c in calls if c.socket.prepared))

    async def _close_all(self, app: web.Application) -> None:
        await self._close(list(self._calls), b"the server is shutting down")

    async def _closing_idle_calls(self, app: web.Application) -> AsyncIterator[None]:
        """One sweep, since a timer for each message would cost as much as reading it."""

        async def sweep() -> None:
            while True:
                await asyncio.sleep(self._limits.idle_s / 4)
                since_s = time.monotonic() - self._limits.idle_s
                await self._close([c for c in self._calls if c.active_s < since_s], b"idle")

        task = asyncio.create_task(sweep())
        yield
        task.cancel()


def serve(server: Server, host: str, port: int, announce: Callable[[str], None]) -> None:
    """Until SIGINT or SIGTERM. `announce` gets the address, which tells the port if that was 0."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listening = socket.create_server((host, port), family=family)
    except OSError as error:
        raise FloorcastError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    shown = f"[{host}]" if ":" in host else host
    address = f"http://{shown}:{listening.getsockname()[1]}/"
    web.run_app(
        server.application(),
        sock=listening,
        shutdown_timeout=CLOSING_S,
        access_log=None,  # an address may hold the token
        print=lambda _: announce(address),
    )
