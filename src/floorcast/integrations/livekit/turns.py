"""The one object that a builder makes."""

from typing import Any, Literal

from livekit import rtc
from livekit.agents import AgentSession, inference
from livekit.agents.stt import STT

from floorcast.agents.call import new_call
from floorcast.errors import FloorcastError
from floorcast.integrations.livekit.driver import Driver
from floorcast.integrations.livekit.recogniser import TurnTakingSTT
from floorcast.runtime.model import Model
from floorcast.settings import merge

# The session takes its turns from the recogniser, and waits no longer than floorcast has.
TURN_HANDLING = {
    "turn_detection": "stt",
    "endpointing": {"mode": "fixed", "min_delay": 0.0},
    "interruption": {
        "mode": "vad",
        "min_words": 0,
        "resume_false_interruption": False,
        "discard_audio_if_uninterruptible": False,
    },
}


class FloorcastTurns(rtc.EventEmitter[Literal["decision", "words_left_out"]]):
    """One call's turn-taking. `policy` can be configured at any time.

    The event `decision` gives each `Decision`, and `words_left_out` each transcript that does not
    reach the chat context.
    """

    def __init__(
        self,
        preset: str | None = None,
        *,
        mode: str = "pair",
        model: Model | None = None,
        **settings: Any,
    ) -> None:
        super().__init__()
        self._call = new_call(model, preset, mode, settings, detects_speech=True, speculates=True)
        self.policy, self._used = self._call.policy, False

    def session(self, *, stt: STT | str, **options: Any) -> AgentSession:
        """An `AgentSession` with these options, whose turns and interruptions floorcast decides."""
        if self._used:
            raise FloorcastError("a FloorcastTurns serves one session; make one for each call")
        handling = options.pop("turn_handling", {})
        if options.get("vad") or "turn_detection" in {*options, *handling}:
            raise FloorcastError("floorcast takes the place of `vad` and `turn_detection`")
        self._used, driver = True, Driver(self._call, self.emit)
        if isinstance(stt, str):
            stt = inference.STT.from_model_string(stt)
        # LiveKit's warm-up would keep the caller from the recogniser as the agent starts to speak.
        options = {"aec_warmup_duration": None, **options, "vad": None}
        options["turn_handling"] = merge(handling, TURN_HANDLING)
        session: AgentSession = AgentSession(stt=TurnTakingSTT(stt, driver), **options)
        driver.attach(session)
        return session
