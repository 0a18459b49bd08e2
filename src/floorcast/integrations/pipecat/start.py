"""Tells the call what happens in the pipeline, and takes the steps that it asks for."""

from collections.abc import Awaitable, Callable
from typing import Any

from pipecat.frames import frames
from pipecat.processors.frame_processor import FrameProcessorSetup
from pipecat.turns.types import UserTurnSpeculation
from pipecat.turns.user_start import BaseUserTurnStartStrategy

from floorcast.agents import steps
from floorcast.agents.call import Call
from floorcast.integrations.gaps import Gaps
from floorcast.integrations.pipecat.aggregation import Aggregation, TextObserver
from floorcast.integrations.pipecat.stop import StopStrategy


class StartStrategy(BaseUserTurnStartStrategy):
    """It sees each frame before the stop strategy does, so it is the one that feeds the call."""

    def __init__(
        self, call: Call, stop: StopStrategy, announce: Callable[[str, Any], Awaitable[None]]
    ) -> None:
        super().__init__()
        self._call, self._stop, self._announce = call, stop, announce
        self._aggregation, self._observer = Aggregation(call, self), TextObserver(call)
        self._gaps = Gaps(call)
        self._acting = self._interrupting = self._pipecat_answers = False

    async def setup(self, setup: FrameProcessorSetup) -> None:  # type: ignore[override]
        await super().setup(setup)
        self._call.use_format(setup.audio_in_sample_rate, 1, setup.audio_out_sample_rate)
        self._worker = setup.pipeline_worker
        self._worker.add_observer(self._observer)
        self._filler = self.create_task(self._gaps.fill(self._hear_gap))

    async def cleanup(self) -> None:
        await super().cleanup()
        await self.cancel_task(self._filler)
        await self._worker.remove_observer(self._observer)

    async def handle_user_turn_stopped(self) -> None:
        if not self._acting:  # Pipecat has ended the turn itself
            self._call.closed(self._aggregation.take())

    async def process_frame(self, frame: frames.Frame) -> None:
        call = self._call
        if isinstance(frame, frames.InputAudioRawFrame):
            self._gaps.heard()
            call.use_format(frame.sample_rate, frame.num_channels, call.stream.wearer_rate)
            self._hear(frame.audio)
        elif isinstance(frame, frames.InterruptionFrame):
            self._interrupting = False
        elif isinstance(frame, frames.BotStartedSpeakingFrame):
            call.agent_started()
        elif isinstance(frame, frames.BotStoppedSpeakingFrame):
            call.agent_stopped()
        elif isinstance(frame, frames.VADUserStartedSpeakingFrame):
            call.speech_started(frame.start_secs)
        elif isinstance(frame, frames.VADUserStoppedSpeakingFrame):
            await self._speech_stopped(frame.stop_secs)
        elif isinstance(frame, frames.STTMetadataFrame):
            call.declare_delay(frame.ttfs_p99_latency)
        elif isinstance(frame, frames.TranscriptionFrame):
            self._gaps.begin()
            self._aggregation.receive(frame)
        elif isinstance(frame, frames.InterimTranscriptionFrame):
            call.hear_words(frame.text, final=False)
            return  # an interruption cancels this frame's task, so the next sound acts on it
        elif isinstance(frame, getattr(frames, "TranscriptionFinalizedFrame", ())):  # after 1.15
            call.hear_words("", complete=True)
            return
        else:
            return
        await self._act()

    def _hear(self, sound: bytes) -> None:
        self._stop.hear(sound)
        self._call.hear_caller(sound)

    async def _speech_stopped(self, ago_s: float) -> None:
        was_speaking = self._call.caller.speaking
        self._call.speech_stopped(ago_s)
        if was_speaking and self._call.turn_open:
            self._gaps.suspend()  # sound queues up meanwhile, which is no gap
            await self._stop.consult()
            self._gaps.heard()

    async def _act(self) -> None:
        if self._acting:  # sound and transcripts come in separate tasks
            return
        self._acting = True
        try:
            for decision in self._call.take_decisions():
                await self._announce("on_decision", decision)
            for left_out in self._call.transcripts.take_left_out():
                await self._announce("on_words_left_out", left_out)
            while not self._interrupting and await self._aggregation.match_call():
                if (step := self._call.next_step()) is None:
                    break
                await self._take(step)
        finally:
            self._acting = False

    async def _take(self, step: steps.Step) -> None:
        match step:
            case steps.Open(interrupt, expects_words):
                # After an interruption that it made itself, Pipecat answers even an empty turn.
                self._pipecat_answers = interrupt and expects_words
                await self.report_user_turn_started(enable_interruptions=self._pipecat_answers)
                if interrupt and not expects_words:
                    await self._interrupt()
            case steps.Interrupt():
                await self._interrupt()
            case steps.Speculate(text):
                await self._aggregation.empty()  # later releases put its words before the text
                await self._stop.start_user_turn_speculation(UserTurnSpeculation(text))
            case steps.Withdraw():
                await self._stop.cancel_user_turn_speculation()
            case steps.Close():
                await self._close(step)
            case steps.Answer(transcripts):
                await self._aggregation.add_to_context(transcripts)
                await self._aggregation.run_llm()

    async def _interrupt(self) -> None:
        self._interrupting = True  # it waits in a queue, and would cancel an answer sent before it
        await self.broadcast_frame(frames.InterruptionFrame)

    async def _close(self, step: steps.Close) -> None:
        if not step.answer:
            await self._aggregation.add_to_context(step.transcripts)
        self._aggregation.take()
        await self._stop.report_user_turn_stopped(confirms_speculation=step.confirms)
        wordless = self._call.wait_for_transcript and not step.transcripts
        if step.answer and wordless and not self._pipecat_answers:
            await self._aggregation.run_llm()

    async def _hear_gap(self, silence: bytes) -> None:
        self._call.speech_stopped()  # a mute can swallow the VAD's stop
        self._interrupting = False  # and an interruption
        self._hear(silence)
        await self._act()
