"""The builder's recogniser, seen by the session as one that also knows when a turn ends.

LiveKit's hook for turn detectors can neither leave words out nor stop the agent. A recogniser's
events can do both, and they start preemptive generation too.
"""

import asyncio
import dataclasses
from collections.abc import AsyncIterable
from typing import Any

from livekit import rtc
from livekit.agents import DEFAULT_API_CONNECT_OPTIONS, APIConnectOptions, inference, stt, utils

from floorcast.integrations.livekit.driver import Driver


class TurnTakingSTT(stt.StreamAdapter):
    """Its base class forwards names, key terms and metrics, and can segment the sound."""

    def __init__(self, inner: stt.STT, driver: Driver) -> None:
        super().__init__(stt=inner, vad=inference.VAD())
        self._driver = driver
        self._capabilities = dataclasses.replace(
            self.capabilities, interim_results=True, diarization=inner.capabilities.diarization
        )
        inner.on("error", self._forward_error)

    def stream(
        self, *, conn_options: APIConnectOptions = DEFAULT_API_CONNECT_OPTIONS, **options: Any
    ) -> stt.RecognizeStream:
        source: Any = self.wrapped_stt if self.wrapped_stt.capabilities.streaming else super()
        inner = source.stream(conn_options=conn_options, **options)
        return TurnTakingStream(self, inner, self._driver)

    async def aclose(self) -> None:
        self.wrapped_stt.off("error", self._forward_error)
        await super().aclose()

    def _forward_error(self, error: stt.STTError) -> None:
        self.emit("error", error)


class TurnTakingStream(stt.RecognizeStream):
    def __init__(self, owner: TurnTakingSTT, inner: stt.RecognizeStream, driver: Driver) -> None:
        super().__init__(stt=owner, conn_options=APIConnectOptions(max_retry=0))
        self._inner, self._driver = inner, driver
        self._needs_flush = owner.wrapped_stt.capabilities.manual_flush

    async def _metrics_monitor_task(self, event_aiter: AsyncIterable[stt.SpeechEvent]) -> None:
        async for _ in event_aiter:  # the inner stream reports its own
            pass

    def _emit_error(self, api_error: Exception, recoverable: bool) -> None:
        """The inner stream has reported it."""

    async def _run(self) -> None:
        driver = self._driver
        driver.send, self._inner.start_time_offset = (
            self._event_ch.send_nowait,
            self.start_time_offset,
        )
        jobs = (self._listen(), self._transcribe(), driver.fill_gaps())
        tasks = [asyncio.create_task(job) for job in jobs]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            await utils.aio.cancel_and_wait(*tasks)
            await self._inner.aclose()

    async def _listen(self) -> None:
        caller = self._driver.call.caller
        async for frame in self._input_ch:
            if isinstance(frame, rtc.AudioFrame):
                spoke = caller.speaking
                self._inner.push_frame(frame)
                self._driver.hear_sound(frame)
                if self._needs_flush and spoke and not caller.speaking:
                    self._inner.flush()

    async def _transcribe(self) -> None:
        async for event in self._inner:
            self._driver.hear_event(event)
