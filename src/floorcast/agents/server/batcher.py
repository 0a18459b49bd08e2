"""Step every call that has sound waiting through the model together."""

import asyncio
import collections
import time
from typing import NamedTuple

from floorcast.agents.server.session import Piece
from floorcast.runtime.model import Model
from floorcast.runtime.stream import Stream
from floorcast.timeline.forecast import Forecast

GATHER_S = 0.008  # from one step's start to the next, so that rows share a step
AHEAD_PER_STEP = 4


class _Request(NamedTuple):
    stream: Stream
    piece: Piece
    rows: "asyncio.Future[Forecast]"


class Batcher:
    """A step takes every live call, but only a few of those that are ahead of real time.

    Each gives it one row at most, so no client can make a step long for the others.
    """

    def __init__(self, model: Model) -> None:
        self._model, self._next_s = model, 0.0
        self._live: list[_Request] = []
        self._ahead: collections.deque[_Request] = collections.deque()
        self._timer: asyncio.TimerHandle | None = None

    def push(self, stream: Stream, piece: Piece, ahead: bool) -> "asyncio.Future[Forecast]":
        request = _Request(stream, piece, asyncio.get_running_loop().create_future())
        (self._ahead if ahead else self._live).append(request)
        self._schedule()
        return request.rows

    def _schedule(self) -> None:
        if self._timer is None:
            wait_s = self._next_s - time.monotonic()
            self._timer = asyncio.get_running_loop().call_later(wait_s, self._step)

    def _step(self) -> None:
        self._timer, self._next_s = None, time.monotonic() + GATHER_S
        ahead = [self._ahead.popleft() for _ in range(min(AHEAD_PER_STEP, len(self._ahead)))]
        batch, self._live = [each for each in self._live + ahead if not each.rows.done()], []
        if self._ahead:
            self._schedule()
        others, wearer = ([each.piece[side] for each in batch] for side in (0, 1))
        try:
            forecasts = self._model.push([each.stream for each in batch], others, wearer)  # type: ignore[arg-type]
        except Exception as error:  # or its calls would wait for ever
            for each in batch:
                each.rows.set_exception(error)
        else:
            for each, rows in zip(batch, forecasts, strict=True):
                each.rows.set_result(rows)
