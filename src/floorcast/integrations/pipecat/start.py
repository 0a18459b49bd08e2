"""When the user's turn starts: at once while the bot is silent, and otherwise on a `yield`."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable

from pipecat.frames.frames import (
    BotStartedSpeakingFrame,
    BotStoppedSpeakingFrame,
    Frame,
    InputAudioRawFrame,
    InterimTranscriptionFrame,
    TranscriptionFrame,
    VADUserStartedSpeakingFrame,
    VADUserStoppedSpeakingFrame,
)
from pipecat.processors.frame_processor import FrameProcessorSetup
from pipecat.turns.user_start import BaseUserTurnStartStrategy

from floorcast.integrations.pipecat.call import Call
from floorcast.integrations.pipecat.stop import StopStrategy
from floorcast.runtime.policy import RECOGNISER_S, STOPPING_S, Decision
from floorcast.timeline.rows import ROW_S

GAP_S = 1.0  # with no sound for this long, the user is muted or cut off, and silence is filled in


class StartStrategy(BaseUserTurnStartStrategy):
    """It sees each frame before the stop strategy does, so it is the one that feeds the call."""

    def __init__(
        self, call: Call, stop: StopStrategy, announce: Callable[[Decision], Awaitable[None]]
    ) -> None:
        super().__init__()
        self._call, self._stop, self._announce = call, stop, announce
        self._filled_at = 0.0
        self._overlap_ends_s = 0.0  # until then, transcripts are of speech that overlapped the bot
        self._yield_stands_s = 0.0
        self._held: TranscriptionFrame | None = None  # the last such one

    async def setup(self, setup: FrameProcessorSetup) -> None:  # type: ignore[override]
        await super().setup(setup)
        self._call.use_format(setup.audio_in_sample_rate, 1, setup.audio_out_sample_rate)
        self._filler = self.create_task(self._fill_gaps())

    async def cleanup(self) -> None:
        await super().cleanup()
        await self.cancel_task(self._filler)

    async def handle_user_turn_started(self) -> None:
        self._call.user_turn = True
        self._call.concede()

    async def handle_user_turn_stopped(self) -> None:
        self._call.user_turn, self._overlap_ends_s = False, 0.0

    async def process_frame(self, frame: Frame) -> None:
        call = self._call
        if isinstance(frame, InputAudioRawFrame):
            call.heard_at = time.monotonic()
            await self._hear(frame)
        elif isinstance(frame, BotStartedSpeakingFrame | BotStoppedSpeakingFrame):
            call.bot_speaking = isinstance(frame, BotStartedSpeakingFrame)
        elif isinstance(frame, VADUserStartedSpeakingFrame):
            call.vad_speaking, self._overlap_ends_s = True, math.inf if call.bot_speaking else 0.0
            call.concede()
            if not call.bot_speaking or call.stream.time_s < self._yield_stands_s:
                await self._start_turn()
        elif isinstance(frame, VADUserStoppedSpeakingFrame):
            self._speech_stopped(frame.stop_secs)
        elif isinstance(frame, TranscriptionFrame | InterimTranscriptionFrame):
            await self._read(frame)

    async def _hear(self, frame: InputAudioRawFrame) -> None:
        call = self._call
        for decision in call.hear_user(frame):
            await self._announce(decision)
            if call.bot_speaking:
                # The VAD or the recogniser must agree: the default would not interrupt otherwise.
                agreed = (
                    call.vad_speaking or call.stream.time_s < self._overlap_ends_s or self._held
                )
                starts = decision.action == "yield" and bool(agreed)
                if decision.action == "yield":
                    self._yield_stands_s = decision.time_s + STOPPING_S + ROW_S
            else:  # the bot has finished, under speech that may be an early reply
                owed = call.policy.owes_answer or decision.action == "enter"
                starts = owed and (call.vad_speaking or self._held is not None)
            if starts:
                await self._start_turn()
            elif self._held and not call.policy.owes_answer:
                self._held = None  # a backchannel or an echo stays out of the context
                await self.trigger_reset_aggregation()

    async def _read(self, frame: TranscriptionFrame | InterimTranscriptionFrame) -> None:
        call = self._call
        call.hear_words(frame.text, final=isinstance(frame, TranscriptionFrame))
        if call.user_turn or not frame.text.strip():
            return
        if not call.bot_speaking and call.stream.time_s >= self._overlap_ends_s:
            await self._start_turn()
        elif isinstance(frame, TranscriptionFrame):
            self._held = frame

    async def _start_turn(self) -> None:
        held, self._held = self._held, None
        await self.report_user_turn_started()
        if held and not self._call.vad_speaking:  # no other transcript will come to end the turn
            await self._stop.process_frame(held)

    def _speech_stopped(self, ago_s: float) -> None:
        self._call.vad_speaking = False
        self._call.concede(ago_s)
        self._overlap_ends_s = min(self._overlap_ends_s, self._call.stream.time_s + RECOGNISER_S)

    async def _fill_gaps(self) -> None:
        while True:
            await asyncio.sleep(ROW_S)
            now, stream = time.monotonic(), self._call.stream
            if now - self._call.heard_at > GAP_S:
                if self._call.vad_speaking:
                    self._speech_stopped(0)
                samples = round(
                    (now - max(self._call.heard_at, self._filled_at)) * stream.sample_rate
                )
                silence, self._filled_at = bytes(2 * stream.channels * samples), now
                frame = InputAudioRawFrame(silence, stream.sample_rate, stream.channels)
                await self._hear(frame)
                await self._stop.process_frame(frame)
