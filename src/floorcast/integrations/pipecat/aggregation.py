"""Keeps the words in Pipecat's user aggregator the same as those that the call keeps."""

import math
from collections.abc import Sequence
from typing import Any

from pipecat.frames import frames
from pipecat.observers.base_observer import BaseObserver, FramePushed
from pipecat.turns.user_start import BaseUserTurnStartStrategy
from pipecat.utils.string import TextPartForConcatenation, concatenate_aggregated_text

from floorcast.agents.call import Call
from floorcast.agents.transcripts import Transcript

SEEN = "floorcast_seen"
RESEND_S = 0.5  # a mute swallows transcripts, so those sent again may have to be sent once more


class TextObserver(BaseObserver):
    """Sees text wherever it starts in the pipeline."""

    def __init__(self, call: Call) -> None:
        super().__init__(observe_every_push=False)
        self._call = call

    async def on_push_frame(self, data: FramePushed) -> None:
        if isinstance(data.frame, frames.TranscriptionFrame):
            data.frame.interruptible = False  # an interruption empties every queue on its way
        elif isinstance(data.frame, frames.AggregatedTextFrame):
            self._call.agent_says(data.frame.text)


class Aggregation:
    """The aggregator takes each transcript before a strategy sees it, and can only forget all."""

    def __init__(self, call: Call, strategy: BaseUserTurnStartStrategy) -> None:
        self._call, self._strategy = call, strategy
        self._held: list[frames.TranscriptionFrame] = []
        self._resent_s = -math.inf

    def receive(self, frame: frames.TranscriptionFrame) -> None:
        if frame.text.strip() and self._call.wait_for_transcript:
            self._held.append(frame)
        if not frame.metadata.get(SEEN):
            frame.metadata[SEEN], frame.interruptible = True, False
            self._call.hear_words(frame.text, complete=frame.finalized, source=frame)

    async def match_call(self) -> bool:
        """Whether the aggregator holds just the words to keep. If not, it soon will."""
        kept = [transcript.source for transcript in self._call.transcripts.kept]
        if self._held == kept or not self._call.wait_for_transcript:
            return True
        on_their_way = self._held == kept[: len(self._held)]
        if not on_their_way or self._call.time_s - self._resent_s > RESEND_S:
            await self.empty()
            self._resent_s = self._call.time_s
            for frame in kept:
                await self._strategy.push_frame(frame)
        return not kept and not self._held

    async def empty(self) -> None:
        """`match_call` fills it again."""
        self._held, self._resent_s = [], -math.inf
        await self._strategy.trigger_reset_aggregation()

    def take(self) -> list[Transcript]:
        """What the aggregator writes to the context, as the turn ends."""
        held, self._held = self._held, []
        return [each for each in self._call.transcripts.kept if each.source in held]

    async def add_to_context(self, transcripts: Sequence[Transcript]) -> None:
        """Without an answer, which the aggregator would ask for."""
        if not transcripts:
            return
        parts = [
            TextPartForConcatenation(each.text, each.source.includes_inter_frame_spaces)
            for each in transcripts
        ]
        message: Any = {"role": "user", "content": concatenate_aggregated_text(parts)}
        await self.empty()
        await self._send(frames.LLMMessagesAppendFrame([message]))

    async def run_llm(self) -> None:
        await self._strategy.push_frame(frames.LLMRunFrame())

    async def _send(self, frame: frames.Frame) -> None:
        frame.interruptible = False
        await self._strategy.push_frame(frame)
