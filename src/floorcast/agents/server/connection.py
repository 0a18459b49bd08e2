"""One call's socket. All that can wait on a client waits here, in that client's own task."""

import asyncio
import json
import time

from aiohttp import WSCloseCode, WSMsgType, web

from floorcast.agents.server.access import Bucket, Limits
from floorcast.agents.server.batcher import Batcher
from floorcast.agents.server.counters import Counters
from floorcast.agents.server.session import Message, Session
from floorcast.errors import FloorcastError
from floorcast.runtime.policy import Decision

# What a message counts as at least, in seconds of sound, so that tiny ones are limited too.
BINARY_COST_S, TEXT_COST_S = 0.01, 0.1
BURST_S = 2
LIVE_SPEED = 1.25  # a client that stays faster than this is sending a recording


class Connection:
    def __init__(
        self,
        socket: web.WebSocketResponse,
        session: Session,
        batcher: Batcher,
        limits: Limits,
        counters: Counters,
    ) -> None:
        self.socket, self.active_s = socket, time.monotonic()
        self._session, self._batcher, self._counters = session, batcher, counters
        self._allowed, self._live = Bucket(limits.max_speed, BURST_S), Bucket(LIVE_SPEED, BURST_S)
        self._ahead = False

    async def run(self) -> None:
        """Nothing more is read until a message is answered, so TCP slows a fast client down."""
        try:
            async for kind, data, _ in self.socket:
                if kind is WSMsgType.BINARY:
                    await self._hear(data)
                    continue
                await self._pace(TEXT_COST_S)
                if kind is WSMsgType.TEXT:
                    await self._follow(data)
                elif kind is WSMsgType.PING:
                    await self.socket.pong(data)
        except FloorcastError as error:
            await self._complain(error)
            await self.socket.close(code=WSCloseCode.UNSUPPORTED_DATA)

    async def _hear(self, sound: bytes) -> None:
        session, second = self._session, self._session.bytes_per_s
        for start in range(0, max(len(sound), 1), second):
            part = sound[start : start + second]
            self._ahead = self._live.add(len(part) / second) > 0
            await self._pace(max(len(part) / second, BINARY_COST_S))
            session.add_sound(part)
            while session.due:
                await self._step()

    async def _follow(self, text: str) -> None:
        while self._session.has_sound:  # which came first
            await self._step()
        try:
            message = Message.from_text(text)
            self._session.follow(message)
        except FloorcastError as error:
            await self._complain(error)
            return
        await self._send(self._session.decide_now())
        if message.end:
            await self.socket.close()

    async def _pace(self, cost_s: float) -> None:
        self.active_s = time.monotonic()
        if wait_s := self._allowed.add(cost_s):
            await asyncio.sleep(wait_s)

    async def _step(self) -> None:
        session, began_s = self._session, time.monotonic()
        rows = await self._batcher.push(session.stream, session.take(), self._ahead)
        if decided := session.decide(rows):
            if not self._ahead:
                self._counters.wait.observe(time.monotonic() - began_s)
            await self._send(decided)

    async def _send(self, decided: list[tuple[Decision, str]]) -> None:
        for decision, text in decided:
            self._counters.decisions.labels(decision.action).inc()
            await self.socket.send_str(text)

    async def _complain(self, error: FloorcastError) -> None:
        self._counters.errors.inc()
        await self.socket.send_str(json.dumps({"error": str(error)}))
