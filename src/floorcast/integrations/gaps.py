"""Sound is a call's clock, so a mute or a dropped line has to be filled with silence."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable

from floorcast.agents.call import Call
from floorcast.timeline.rows import ROW_S

GAP_S = 1.0  # a shorter gap may be the network's, with the sound still to come


class Gaps:
    def __init__(self, call: Call) -> None:
        self._call, self._heard_at, self._filled_at = call, math.inf, 0.0

    def heard(self) -> None:
        self._heard_at = time.monotonic()

    def begin(self) -> None:
        """Time passes from now on, even if no sound ever comes."""
        self._heard_at = min(self._heard_at, time.monotonic())

    def suspend(self) -> None:
        """Until `heard`."""
        self._heard_at = math.inf

    async def fill(self, hear: Callable[[bytes], Awaitable[None]]) -> None:
        while True:
            await asyncio.sleep(ROW_S)
            now, stream = time.monotonic(), self._call.stream
            if now - self._heard_at > GAP_S:
                samples = round((now - max(self._heard_at, self._filled_at)) * stream.sample_rate)
                self._filled_at = now
                await hear(bytes(2 * stream.channels * samples))
