"""The one object that a builder makes."""

from typing import Any

from pipecat.audio.turn.base_turn_analyzer import BaseTurnAnalyzer
from pipecat.audio.turn.smart_turn.local_smart_turn_v3 import LocalSmartTurnAnalyzerV3
from pipecat.frames.frames import Frame, OutputAudioRawFrame
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
from pipecat.turns.user_turn_strategies import UserTurnStrategies

from floorcast.agents.call import new_call
from floorcast.errors import FloorcastError
from floorcast.integrations.pipecat.start import StartStrategy
from floorcast.integrations.pipecat.stop import StopStrategy
from floorcast.runtime.model import Model

MAX_BACKLOG_S = 1.0


class FloorcastTurns(FrameProcessor):
    """One call's turn-taking. Give `strategies` to the user aggregator, beside its VAD.

    Put the object itself after `transport.output()`, where it hears the bot and so can tell the
    bot's echo from the user. `policy` can be configured at any time. The event `on_decision` gives
    each `Decision`, and `on_words_left_out` each transcript that does not reach the context.
    With `smart_turn`, which is True or another analyzer, its score at each pause also counts.
    """

    def __init__(
        self,
        preset: str | None = None,
        *,
        mode: str = "pair",
        model: Model | None = None,
        smart_turn: bool | BaseTurnAnalyzer = False,
        wait_for_transcript: bool = True,
        enable_interruptions: bool = True,
        speculate: bool = False,
        **settings: Any,
    ) -> None:
        super().__init__()
        self._register_event_handler("on_decision")
        self._register_event_handler("on_words_left_out")
        self._call = new_call(
            model,
            preset,
            mode,
            settings,
            wait_for_transcript=wait_for_transcript,
            interruptible=enable_interruptions,
            speculates=speculate,
        )
        self.policy = self._call.policy
        stop = StopStrategy(self._call, _adviser(smart_turn))
        start = StartStrategy(self._call, stop, self._call_event_handler)
        self.strategies = UserTurnStrategies([start], [stop])

    async def process_frame(self, frame: Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        if isinstance(frame, OutputAudioRawFrame) and frame.transport_destination is None:
            if self._call.stream.wearer_queued_s > MAX_BACKLOG_S:  # it has been played already
                self._call.stream.clear_wearer()
            self._call.hear_agent(frame.audio, frame.sample_rate, frame.num_channels)
        await self.push_frame(frame, direction)


def _adviser(choice: bool | BaseTurnAnalyzer) -> BaseTurnAnalyzer | None:
    if isinstance(choice, BaseTurnAnalyzer):
        return choice
    if choice not in (True, False):
        raise FloorcastError(f"smart_turn is True, False or a turn analyzer, not {choice!r}")
    return LocalSmartTurnAnalyzerV3() if choice else None
