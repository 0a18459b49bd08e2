"""An event loop whose clock jumps to its next timer, so load changes nothing in a call."""

import asyncio
import selectors
import time
from unittest import mock

EPOCH_S = 1.7e9


class JumpingSelector(selectors.DefaultSelector):
    now_s = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "every task waits for another"
        self.now_s += max(timeout, 1e-6)  # some loops wait for the clock to pass a deadline
        return super().select(0)


class JumpingLoop(asyncio.SelectorEventLoop):
    def run_in_executor(self, executor, function, *arguments):
        """At once, since the clock would run ahead of a thread."""
        future = self.create_future()
        try:
            self.call_soon(_resolve, future, function(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future

    async def shutdown_default_executor(self, timeout=None):
        pass


def _resolve(future, result):
    if not future.done():
        future.set_result(result)


def run(coroutine):
    selector = JumpingSelector()
    clocks = dict(monotonic=lambda: selector.now_s, time=lambda: EPOCH_S + selector.now_s)
    with (
        mock.patch.multiple(time, **clocks),
        asyncio.Runner(loop_factory=lambda: JumpingLoop(selector)) as runner,
    ):
        return runner.run(coroutine)
