"""One call's turn-taking, for any framework: sound, speech and words in; steps to take out.

All time is the stream's, so a call plays the same at any speed.
"""

import enum
import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from floorcast.agents.detector import FADED_S, Detector
from floorcast.agents.recogniser import Recogniser
from floorcast.agents.steps import Answer, Close, Interrupt, Open, Speculate, Step, Withdraw
from floorcast.agents.transcripts import Transcript, Transcripts
from floorcast.runtime.model import Model
from floorcast.runtime.policy import STOPPING_S, TIMEOUT_S, Decision, Policy
from floorcast.runtime.states import State
from floorcast.runtime.wording import words_in
from floorcast.timeline.rows import ROW_S

UNANSWERED_S = 1.4  # with no `max_wait_s`, a turn closes after this silence, answered or not
WORDLESS_S = 3  # how long a turn waits for its first words, at least
ASKED = ("addressed", "requested", "deadline")  # reasons to enter that come from the application


class Reply(enum.Enum):
    """The agent's answer to the words that are in the context."""

    NONE = enum.auto()  # it has begun, or none is needed
    OWED = enum.auto()  # it was cancelled unheard, or the application wants one
    CUT_OFF = enum.auto()  # the caller stopped it, and should not be left in silence
    PREPARING = enum.auto()


class Call:
    """Tell it what happens, and after each thing do what `next_step` says until that is None.

    With `detects_speech`, the framework has no voice activity detector to report.
    Without `wait_for_transcript`, words only inform the policy: the framework keeps them all.
    """

    def __init__(
        self,
        model: Model,
        policy: Policy,
        mode: str = "pair",
        *,
        wait_for_transcript: bool = True,
        interruptible: bool = True,
        speculates: bool = False,
        detects_speech: bool = False,
    ) -> None:
        self.policy, self.stream, self._model = policy, model.stream(mode=mode), model
        self.wait_for_transcript, self.interruptible = wait_for_transcript, interruptible
        self.speculates = speculates
        self.transcripts, self.recogniser = Transcripts(), Recogniser()
        self.caller = Detector(detects_speech)
        self.agent_speaking = self.turn_open = False
        self._decision = Decision("hold", 0, 0, None, "idle")  # the latest
        self._decisions: list[Decision] = []
        self._reply, self._reply_s = Reply.NONE, 0.0
        self._speculation: list[str] | None = None  # its words
        self._interim = ""
        self._words_s = self._worded_speech_s = -math.inf  # the latest words: came, and were said
        self._over_agent = False  # whether the caller's present speech began over the agent's
        self._agent_sound_s: float | None = None

    @property
    def time_s(self) -> float:
        return self.stream.time_s

    @property
    def text(self) -> str:
        """The caller's words that are not in the context yet, interim ones too."""
        texts = [each.text for each in self.transcripts.kept] + [self._interim]
        return " ".join(filter(None, map(str.strip, texts)))

    def use_format(self, rate: int, channels: int, agent_rate: int) -> None:
        """A transport may override the declared rates, which shows only in its first sound."""
        old = self.stream
        if (rate, channels, agent_rate) != (old.sample_rate, old.channels, old.wearer_rate):
            self.stream = self._model.stream(
                rate, wearer_rate=agent_rate, mode=old.mode, channels=channels
            )
            self.stream.skip(old.time_s)

    def hear_caller(self, sound: bytes) -> None:
        """The microphone's 16-bit samples, which are the clock."""
        start_s, fed_s = self.time_s, self._agent_sound_s
        playing = fed_s is None or self.stream.wearer_queued_s or start_s - fed_s < FADED_S
        rows = self.stream.push(sound, self.agent_speaking if fed_s is None else None)
        if self.agent_speaking and playing:
            self.transcripts.agent_spoke(start_s, self.time_s)
        self._note(self.policy.decide(rows, self.agent_speaking))
        self.caller.hear(sound, self.time_s, self.policy.hearing)
        self._follow_caller()
        self._note(self.policy.decide_now(self.stream, self.agent_speaking))

    def hear_agent(self, sound: bytes, rate: int, channels: int) -> None:
        """The agent's 16-bit samples, as they play or before. Without them it is only a flag."""
        self.use_format(self.stream.sample_rate, self.stream.channels, rate)
        samples = np.frombuffer(sound, "<i2").reshape(-1, channels)
        self.stream.push(wearer=samples.mean(axis=1) / 32768)
        self._agent_sound_s = self.time_s

    def agent_says(self, text: str) -> None:
        self.policy.push_words(text, wearer=True)

    def agent_prepares(self, preparing: bool) -> None:
        """For a framework that knows. Otherwise only answers that the call asked for are known."""
        if not self.turn_open and (preparing or self._reply is Reply.PREPARING):
            self._reply, self._reply_s = Reply.PREPARING if preparing else Reply.NONE, self.time_s

    def agent_started(self) -> None:
        self.agent_speaking, self._reply = True, Reply.NONE

    def agent_stopped(self) -> None:
        self.agent_speaking = False

    def speech_started(self, ago_s: float = 0) -> None:
        """The voice activity detector has found speech, which began so long ago."""
        self.caller.detected = True
        self._follow_caller(ago_s)

    def speech_stopped(self, ago_s: float = 0) -> None:
        self.caller.detected = False
        self._follow_caller(ago_s)

    def declare_delay(self, seconds: float) -> None:
        """The longest that the recogniser says it takes, from speech's end to its transcript."""
        self.recogniser.declared_s = seconds
        self._tell_delay()

    def hear_words(
        self, text: str, *, final: bool = True, complete: bool = False, source: Any = None
    ) -> None:
        """A transcript. `complete` is the recogniser's word that no more will come for it."""
        self._interim = ""
        if not text.strip():
            self.stream.push_words("", final=final)
            if complete:
                self.recogniser.final(self.time_s, True)
            return
        words = self.policy.push_words(text, final=final)
        if final:
            if self.wait_for_transcript:
                self.transcripts.add(Transcript(text, self.time_s, words, source))
            self.recogniser.final(self.time_s, complete)
            self._tell_delay()
        if words.kind == "echo":
            self.stream.push_words("", final=final)
            return
        self._worded_speech_s = min(words.ended_s, self.time_s)
        if not final:
            self._interim = text
            self.recogniser.interim(self.time_s)
        if words.kind == "speech":
            self._words_s = self.time_s
        self.stream.push_words(text, final=final)
        self._note(self.policy.decide_now(self.stream, self.agent_speaking))

    def take_decisions(self) -> list[Decision]:
        """The policy's, since this was last asked."""
        taken, self._decisions = self._decisions, []
        return taken

    def next_step(self) -> Step | None:
        """The call takes it as done."""
        if self._reply is Reply.PREPARING and self.time_s - self._reply_s > TIMEOUT_S:
            self._reply = Reply.NONE
        waiting = self.turn_open or (self.transcripts.kept and self._bounded)
        if waiting and self.policy.state is State.IDLE and not self.policy.owes_answer:
            self.policy.concede(self._spoke_s)  # the agent spoke on, but the words still wait
        if self.policy.insists and self._reply is Reply.OWED:
            # A framework ends no turn while its own detector hears speech.
            closes = self.turn_open and (self.caller.own or not self.caller.detected)
            return self._close(answer=True) if closes else Answer(self._deliver(answer=True))
        if self.turn_open:
            return self._step_in_turn()
        if self._caller_has_floor():
            return self._open()
        if self._entered and self._reply is Reply.OWED:
            return Answer(self._deliver(answer=True))
        return None

    def closed(self, delivered: Sequence[Transcript]) -> None:
        """The framework has ended the turn by its own choice, with these words."""
        self.transcripts.deliver(delivered)
        self._end_turn()

    @property
    def _bounded(self) -> bool:
        """Whether every turn is to be answered."""
        return self.policy.settings.max_wait_s is not None

    @property
    def _entered(self) -> bool:
        return self.policy.state is State.PREPARING and not self.agent_speaking

    @property
    def _may_interrupt(self) -> bool:
        return self.interruptible and not self.policy.insists

    @property
    def _spoke_s(self) -> float:
        return max(self.caller.stopped_s, self._worded_speech_s)

    @property
    def quiet_s(self) -> float:
        """How long ago the detector or the recogniser last heard the caller."""
        return self.time_s - self._spoke_s

    def _note(self, decisions: list[Decision]) -> None:
        self._decisions += decisions
        for self._decision in decisions:
            if self._decision.reason in ASKED and self._reply is Reply.NONE:
                self._reply = Reply.OWED

    def _tell_delay(self) -> None:
        if self.recogniser.delay_s > self.policy.settings.transcript_delay_s:
            self.policy.configure(transcript_delay_s=self.recogniser.delay_s)

    def _follow_caller(self, ago_s: float = 0) -> None:
        changed_s = self.caller.update(self.time_s, ago_s, self.policy.hearing)
        if changed_s is None:
            return
        if self.caller.speaking:
            self._over_agent = self.agent_speaking
            self.recogniser.speech_started(changed_s)
        else:
            self.recogniser.speech_stopped(changed_s)
        if self.turn_open:
            self._concede()

    def _concede(self) -> None:
        """Within a turn, the policy waits for the framework's detector as well as its own."""
        if not (self.caller.own or self.policy.insists or self.agent_speaking):
            self.policy.concede(math.inf if self.caller.speaking else self.caller.stopped_s)

    def _stops_agent(self) -> bool:
        """The policy has yielded, and the detector or the recogniser bears it out."""
        lately_s = self.time_s - max(self.caller.stopped_s, self._words_s)
        agreed = self.caller.speaking or lately_s < STOPPING_S
        return self._may_interrupt and agreed and self.policy.state is State.STOPPING

    def _caller_has_floor(self) -> bool:
        kept = self.transcripts.kept
        said = any(each.words.kind == "speech" for each in kept)
        if self.agent_speaking:
            return (said and self._may_interrupt) or self._stops_agent()
        if self.policy.insists:
            return False
        if said or (self._interim and self._words_s == self.time_s):
            return True
        if self.caller.speaking:  # if it began under the agent, it may be the end of an echo
            heard = self.policy.owes_answer and self.policy.silence_s < ROW_S
            return heard or not self._over_agent
        # The agent may only be between two sentences, so an acknowledgement waits for the policy.
        due = self._entered or (not self._bounded and self.quiet_s >= UNANSWERED_S)
        return bool(kept) and due and self._reply is not Reply.PREPARING

    def _open(self) -> Open:
        said = any(each.words.kind == "speech" for each in self.transcripts.kept)
        goes_on = self.caller.speaking or bool(self._interim)
        preparing = self._reply is Reply.PREPARING
        # In a pair the agent may be preparing what the call knows nothing of, such as a greeting.
        busy = self.agent_speaking or preparing or (self._bounded and (goes_on or said))
        interrupt = self.interruptible and busy
        if interrupt and self._bounded and (preparing or self.agent_speaking):
            self._reply = Reply.OWED if preparing else Reply.CUT_OFF
        elif interrupt and preparing:
            self._reply = Reply.NONE
        self.turn_open = True
        if self.agent_speaking:
            self.agent_stopped()
            self._concede()
        elif self.caller.speaking:
            self._concede()
        return Open(interrupt, self._bounded and self._reply is not Reply.OWED)

    def _step_in_turn(self) -> Step | None:
        if self.agent_speaking:
            if not self._stops_agent():
                return None
            self.agent_stopped()
            self._concede()
            return Interrupt()
        close = self._close_or_not()
        if close is None:
            return self._speculate()
        confirms = close and self._speculation == words_in(self.text)
        if self._speculation is not None and not confirms:
            self._speculation = None
            return Withdraw()
        return self._close(close, confirms)

    def _close(self, answer: bool, confirms: bool = False) -> Close:
        step = Close(self._deliver(answer), answer, confirms)
        self._end_turn()
        return step

    def _close_or_not(self) -> bool | None:
        """None while the turn goes on. Otherwise whether it is to be answered."""
        recogniser, waits = self.recogniser, self.wait_for_transcript
        if self.caller.detected or (waits and recogniser.is_due(self.time_s)):
            return None
        self._interim = ""
        if waits and not self.transcripts.kept and self._reply is not Reply.OWED:
            given_up = self.quiet_s >= max(WORDLESS_S, recogniser.delay_s + 1)
            return self._reply is Reply.CUT_OFF if given_up else None
        began_s = recogniser.wordless_since_s()
        if waits and began_s is not None and began_s > self._worded_speech_s:
            self.policy.discount(self._worded_speech_s)
            recogniser.forget()
        longest_s = self.policy.settings.max_wait_s
        if self._entered or (longest_s is not None and self.quiet_s > longest_s + ROW_S):
            return True
        return False if longest_s is None and self.quiet_s >= UNANSWERED_S else None

    def _speculate(self) -> Speculate | Withdraw | None:
        policy, decision = self.policy, self._decision
        listens = policy.state is State.LISTENING  # it does until the row after the detector stops
        paused = not self.caller.speaking and not (listens and policy.hearing.run_s)
        words = words_in(self.text)
        if self._speculation is not None and (not paused or words != self._speculation):
            self._speculation = None
            return Withdraw()
        likely = decision.likely_end or self._entered
        likely |= listens and decision.probability >= policy.settings.likely_threshold
        if self.speculates and paused and likely and words and self._speculation is None:
            self._speculation = words
            return Speculate(self.text)
        return None

    def _deliver(self, answer: bool) -> tuple[Transcript, ...]:
        kept = self.transcripts.kept
        self.transcripts.deliver(kept)
        self._reply, self._reply_s = Reply.PREPARING if answer else Reply.NONE, self.time_s
        if answer and not self.agent_speaking:
            self.policy.hearing.own_words.clear()
        return kept

    def _end_turn(self) -> None:
        self.turn_open, self._speculation, self._words_s = False, None, -math.inf
        self.recogniser.forget()


_bundled_model = functools.cache(Model)


def new_call(
    model: Model | None, preset: str | None, mode: str, settings: dict[str, Any], **options: bool
) -> Call:
    """With no model, all calls share the bundled one."""
    model = model or _bundled_model()
    return Call(model, Policy.for_model(model, preset, mode, **settings), mode, **options)
