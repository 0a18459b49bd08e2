"""The strategy through which the user's turn is ended. It asks a turn analyzer at each pause."""

from pipecat.audio.turn.base_turn_analyzer import BaseTurnAnalyzer, EndOfTurnState
from pipecat.audio.turn.smart_turn.base_smart_turn import BaseSmartTurn
from pipecat.frames import frames
from pipecat.metrics.metrics import TurnMetricsData
from pipecat.processors.frame_processor import FrameProcessorSetup
from pipecat.turns.user_stop import BaseUserTurnStopStrategy

from floorcast.agents.call import Call


class StopStrategy(BaseUserTurnStopStrategy):
    def __init__(self, call: Call, adviser: BaseTurnAnalyzer | None) -> None:
        super().__init__()
        self._call, self._adviser = call, adviser

    @property
    def wait_for_transcript(self) -> bool:
        """Pipecat turns it off for a speech-to-speech model."""
        return self._call.wait_for_transcript

    @wait_for_transcript.setter
    def wait_for_transcript(self, value: bool) -> None:
        self._call.wait_for_transcript = value

    @property
    def requires_vad(self) -> bool:
        return True

    @property
    def decision_scheduled(self) -> bool:
        """Keeps Pipecat's own timeout from ending a turn that the policy is waiting out."""
        return self._call.turn_open

    async def setup(self, setup: FrameProcessorSetup) -> None:  # type: ignore[override]
        await super().setup(setup)
        if self._adviser:
            self._adviser.set_sample_rate(setup.audio_in_sample_rate)

    async def cleanup(self) -> None:
        await super().cleanup()
        if self._adviser:
            await self._adviser.cleanup()

    async def handle_user_turn_stopped(self) -> None:
        if self._adviser:
            self._adviser.clear()

    async def process_frame(self, frame: frames.Frame) -> None:
        if self._adviser and isinstance(frame, frames.StartFrame):
            params = self._adviser.params
            await self.broadcast_frame(frames.SpeechControlParamsFrame, turn_params=params)
        elif self._adviser and isinstance(frame, frames.VADUserStartedSpeakingFrame):
            self._adviser.update_vad_start_secs(frame.start_secs)

    def hear(self, sound: bytes) -> None:
        if self._adviser:
            state = self._adviser.append_audio(sound, self._call.caller.speaking)
            if state is EndOfTurnState.COMPLETE:
                self._take_verdict(state)

    async def consult(self) -> None:
        """The adviser's score only goes to the stream."""
        if not self._adviser:
            return
        state, advice = await self._adviser.analyze_end_of_turn()
        if isinstance(advice, TurnMetricsData):
            self._call.stream.push_turn_score(advice.probability)
        else:
            self._take_verdict(state)
        if advice:
            await self.push_frame(frames.MetricsFrame(data=[advice]))

    def _take_verdict(self, state: EndOfTurnState) -> None:
        if not isinstance(self._adviser, BaseSmartTurn):  # whose verdict with no score is a timeout
            self._call.stream.push_turn_score(float(state is EndOfTurnState.COMPLETE))
