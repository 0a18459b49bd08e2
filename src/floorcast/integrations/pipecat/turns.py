"""The one object that a builder makes."""

import functools
from typing import Any

from pipecat.audio.turn.smart_turn.local_smart_turn_v3 import LocalSmartTurnAnalyzerV3
from pipecat.frames.frames import Frame, OutputAudioRawFrame
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
from pipecat.turns.user_turn_strategies import UserTurnStrategies

from floorcast.integrations.pipecat.call import Call
from floorcast.integrations.pipecat.start import StartStrategy
from floorcast.integrations.pipecat.stop import StopStrategy
from floorcast.runtime.model import Model
from floorcast.runtime.policy import Policy
from floorcast.runtime.presets import default_preset

_bundled_model = functools.cache(Model)


class FloorcastTurns(FrameProcessor):
    """One call's turn-taking. Give `strategies` to the user aggregator, beside its VAD.

    Put the object itself after `transport.output()`, where it hears the bot and so can tell the
    bot's echo from the user. `policy` can be configured at any time, and the event `on_decision`
    gives each `Decision`. Smart Turn is consulted in pair mode, unless `smart_turn` says otherwise.
    """

    def __init__(
        self,
        preset: str | None = None,
        *,
        mode: str = "pair",
        model: Model | None = None,
        smart_turn: bool | None = None,
        wait_for_transcript: bool = True,
        **settings: Any,
    ) -> None:
        super().__init__()
        self._register_event_handler("on_decision")
        self.policy = Policy(preset or default_preset(mode), **settings)
        self._call = Call(model or _bundled_model(), mode, self.policy)
        consulted = mode == "pair" if smart_turn is None else smart_turn
        stop = StopStrategy(
            self._call, LocalSmartTurnAnalyzerV3() if consulted else None, wait_for_transcript
        )
        announce = functools.partial(self._call_event_handler, "on_decision")
        self.strategies = UserTurnStrategies([StartStrategy(self._call, stop, announce)], [stop])

    async def process_frame(self, frame: Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        if isinstance(frame, OutputAudioRawFrame) and frame.transport_destination is None:
            self._call.hear_bot(frame)
        await self.push_frame(frame, direction)
