"""When the user's turn stops: on an `enter`, once Pipecat has the turn's transcript."""

import math
import time

from pipecat.audio.turn.base_turn_analyzer import BaseTurnAnalyzer, BaseTurnParams, EndOfTurnState
from pipecat.metrics.metrics import MetricsData, TurnMetricsData
from pipecat.turns.user_stop import TurnAnalyzerUserTurnStopStrategy

from floorcast.integrations.pipecat.call import Call


class StopStrategy(TurnAnalyzerUserTurnStopStrategy):
    def __init__(
        self, call: Call, adviser: BaseTurnAnalyzer | None, wait_for_transcript: bool
    ) -> None:
        analyzer = _Analyzer(call, adviser)
        super().__init__(turn_analyzer=analyzer, wait_for_transcript=wait_for_transcript)
        self._call = call

    @property
    def decision_scheduled(self) -> bool:
        """Keeps Pipecat's own timeout from ending a turn that the policy is waiting out."""
        return self._call.policy.owes_answer


class _Analyzer(BaseTurnAnalyzer):
    """Gives the policy's verdict. The adviser's score only goes to the stream."""

    def __init__(self, call: Call, adviser: BaseTurnAnalyzer | None) -> None:
        super().__init__()
        self._call, self._adviser = call, adviser

    @property
    def speech_triggered(self) -> bool:
        return self._call.user_turn

    @property
    def params(self) -> BaseTurnParams:
        return self._adviser.params if self._adviser else BaseTurnParams()

    def set_sample_rate(self, sample_rate: int) -> None:
        super().set_sample_rate(sample_rate)
        if self._adviser:
            self._adviser.set_sample_rate(sample_rate)

    def update_vad_start_secs(self, vad_start_secs: float) -> None:
        if self._adviser:
            self._adviser.update_vad_start_secs(vad_start_secs)

    def append_audio(self, buffer: bytes, is_speech: bool) -> EndOfTurnState:
        if self._adviser:  # a mute can swallow the VAD's stop, and leave `is_speech` true
            self._adviser.append_audio(buffer, self._call.vad_speaking)
        return EndOfTurnState.COMPLETE if self._call.answer_due else EndOfTurnState.INCOMPLETE

    async def analyze_end_of_turn(self) -> tuple[EndOfTurnState, MetricsData | None]:
        """Called at each VAD stop, and after `append_audio` has said that the turn is complete."""
        if self._call.answer_due:
            self._call.answer_due = False
            return EndOfTurnState.COMPLETE, None
        advice = None
        if self._adviser and self._call.user_turn:
            # Sound queues up meanwhile, which must not be taken for a gap.
            unheard_s, self._call.heard_at = time.monotonic() - self._call.heard_at, math.inf
            try:
                _, advice = await self._adviser.analyze_end_of_turn()
            finally:
                self._call.heard_at = time.monotonic() - unheard_s
            if isinstance(advice, TurnMetricsData):
                self._call.stream.push_turn_score(advice.probability)
        return EndOfTurnState.INCOMPLETE, advice

    def clear(self) -> None:
        if self._adviser:
            self._adviser.clear()

    async def cleanup(self) -> None:
        if self._adviser:
            await self._adviser.cleanup()
