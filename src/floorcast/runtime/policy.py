"""From forecasts to decisions: when an agent should start to speak, and when it should stop.

A forecast says what a person in the wearer's place would do. An agent needs more: it must answer
in the end, stop in the end, and know that the floor is still its own while it thinks or pauses.
"""

import math
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from floorcast.errors import FloorcastError
from floorcast.runtime.hearing import BLIP_S, BREATH_S, NEVER, WORD_S, Bid, Hearing
from floorcast.runtime.presets import PRESETS, PolicySettings, default_preset
from floorcast.runtime.states import TRANSITIONS, Event, State
from floorcast.runtime.thresholds import EntryScores, Request, falling
from floorcast.runtime.wording import acknowledges, words_in
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import OTHERS, ROW_S

if TYPE_CHECKING:
    from floorcast.runtime.model import Model
    from floorcast.runtime.stream import Stream

OWN_PAUSE_S = 0.8  # the wearer keeps the floor through a shorter silence
STOPPING_S, STOPPED_S = 0.6, 0.3  # after a yield: how long it may be heard, and must be silent
TIMEOUT_S = 8  # for an answer to begin, and for a pause with no `max_wait_s` to be used
REPLY_S = 2  # an acknowledgement is a reply, unless the wearer speaks for longer than this after it
LATE_S = 1  # a transcript may be this much later than `transcript_delay_s`
ADDRESSED_WAIT_S = 1.0
SAME_VOICE_S = 2  # so soon after the caller, a far quieter voice is someone else's
INSISTS_S = 2  # after a deadline, the wearer does not yield in this much of its speech
GAP_HORIZON = 4  # a pause suits a request for the floor if others are silent at this horizon, 1 s


class Decision(NamedTuple):
    action: Literal["enter", "yield", "hold"]
    time_s: float
    probability: float  # of `yield` while the floor is the wearer's, otherwise of `enter`
    threshold: float | None  # what it has to reach now; None where no probability would do
    reason: str
    likely_end: bool = False  # an `enter` will probably follow, so an answer is worth preparing


class Words(NamedTuple):
    """What a policy made of a transcript."""

    kind: Literal["speech", "acknowledgement", "echo"]
    ended_s: float  # when its speech ended, or later if that is not known


class Policy:
    """One conversation's decisions. It takes a preset's name, and changes to its settings."""

    def __init__(self, preset: str = "balanced", **changes: Any) -> None:
        self.settings = PolicySettings()
        self.configure(preset, **changes)
        self.reset()

    @classmethod
    def for_model(
        cls, model: "Model", preset: str | None = None, mode: str = "pair", **changes: Any
    ) -> "Policy":
        """With no preset: in a group `meeting`, and in a pair what the model was tuned with."""
        policy = cls(preset or default_preset(mode))
        policy.configure(**(model.policy_settings if not preset and mode == "pair" else {}))
        policy.configure(**changes)
        return policy

    def configure(self, preset: str | None = None, **changes: Any) -> None:
        """Change settings at any time. A preset sets the thresholds, waits and overlaps."""
        if preset is not None and preset not in PRESETS:
            raise FloorcastError(f"no preset {preset!r}; choose from {', '.join(PRESETS)}")
        values = dict(self.settings) | PRESETS.get(preset or "", {})
        if "language" in changes:
            del values["acknowledgements"]
        self.settings = PolicySettings.parse(values | changes, "policy")

    def reset(self) -> None:
        """Start a new conversation, as `Stream.reset` does."""
        self.state, self.hearing, self._scores = State.IDLE, Hearing(), EntryScores()
        self._time_s = self._since_s = 0.0  # now, and when this state began
        self._told_s = NEVER  # others have the floor until then, whatever is heard
        self._owed_until_s = NEVER  # an answer is owed, unless the wearer speaks on past this time
        self._entered_s = self._insists_until_s = NEVER
        # What the application has said, and no decision has acted on yet.
        self._addressed = self._objected = False
        self._request: Request | None = None

    @property
    def owes_answer(self) -> bool:
        """Others have spoken, and the wearer has not gone on since."""
        return self._addressed or self._owed_until_s > self.hearing.wearer_s

    @property
    def silence_s(self) -> float:
        """How long others have been silent."""
        return self._time_s - max(self.hearing.others_s, self._told_s)

    @property
    def insists(self) -> bool:
        """The wearer has taken the floor at a request's deadline, and will not yield it yet."""
        return self._time_s < self._insists_until_s

    def addressed(self) -> None:
        """The wearer was spoken to, as by its name: answer within a second of silence."""
        self._addressed = True

    def request_floor(self, within_s: float = 15) -> None:
        """The wearer has something to say: enter at the next good pause, or else at this bound."""
        if not 0 <= within_s < math.inf:
            raise FloorcastError(f"within_s is a number of seconds from 0, not {within_s}")
        self._request = Request(self._time_s, self._time_s + within_s)

    def withdraw_request(self) -> None:
        self._request = None

    def push_words(self, text: str, *, wearer: bool = False, final: bool = True) -> Words:
        """Others' transcript. Any but an acknowledgement or an echo interrupts, and is answered.

        With `wearer`, these are words that the wearer is about to say, by which its echo is known.
        """
        if not isinstance(text, str):
            raise FloorcastError(f"words are a str, not {type(text).__name__}")
        hearing, words = self.hearing, words_in(text)
        if wearer:
            hearing.own_words.extend(words)
            return Words("speech", self._time_s)
        if not words:
            return Words("acknowledgement", self._time_s + ROW_S)
        # A word of agreement is a reply more likely than an echo.
        agrees = acknowledges(words, self.settings.acknowledgements, final)
        if not agrees and hearing.is_echo(words, final, self._window_s):
            return Words("echo", self._time_s)
        heard = hearing.heard_speech
        # The late words of a turn that is being answered change nothing.
        answered = hearing.awaits_words and hearing.others_s <= self._entered_s
        answered |= heard and self.state is State.PREPARING and hearing.others_s <= self._entered_s
        ended_s = hearing.claim(final)
        if agrees and final and not answered:
            self._owe(ended_s + REPLY_S)
        elif not agrees and not answered:
            self._owe(self._time_s + OWN_PAUSE_S + ROW_S)
            self._objected = self._has_floor and not self.insists
        if not heard and (final or not agrees):
            self._told_s = max(self._told_s, self._time_s)
            hearing.room.doubt()
        return Words("acknowledgement" if agrees else "speech", ended_s)

    def concede(self, until_s: float) -> None:
        """Something else gave others the floor, and hears them until this time of the stream."""
        self._told_s, self._insists_until_s = until_s, NEVER
        self._owed_until_s = max(until_s, self._time_s + ROW_S) + STOPPING_S
        self._scores.end_pause()
        if self._has_floor and not self._objected:  # if they objected, the next decision says so
            self._move(Event.YIELD)

    def discount(self, since_s: float) -> None:
        """What others were heard to say since this time was no speech, as a cough is none."""
        self.hearing.others_s = min(self.hearing.others_s, since_s)
        self._told_s = min(self._told_s, since_s)
        self._scores.best = max(self._scores.best, self._scores.best_before)

    def decide(self, forecast: Forecast, speaking: bool | None = None) -> list[Decision]:
        """One decision for each of a stream's new rows.

        `speaking` is whether the wearer is in mid-turn, its pauses included. Without it, that is
        judged from the wearer's sound.
        """
        if not len(forecast):
            return []
        if not can_decide(forecast):
            raise FloorcastError("a policy needs a model that gives `now`, `enter` and `yield`")
        if forecast.time_s[0] <= self.hearing.time_s:
            raise FloorcastError("these rows are not new; reset the policy with its stream")
        ticks = forecast.extras.get("ticks", forecast.now[:, None])
        powers = forecast.extras.get("others_power", ticks[:, :0, 0])
        gaps = 1 - forecast.probs[:, GAP_HORIZON, OTHERS]
        columns: Any = (forecast.time_s, ticks, powers, forecast.enter, forecast.yield_, gaps)
        decisions = []
        for row in zip(*(column.tolist() for column in columns), strict=True):
            self._time_s, heard, power, self._scores.latest, yield_, gap = row
            self._listen(heard, power, speaking)
            self._settle(speaking)
            decisions.append(
                self._keep_or_yield(yield_) if self._has_floor else self._wait_or_enter(gap)
            )
        return decisions

    def decide_now(self, stream: "Stream", speaking: bool | None = None) -> list[Decision]:
        """An `enter` or a `yield` that need not wait for the next row, if there is one.

        Call it after `decide` has had the stream's rows, and after `push_words`.
        """
        if not self._objected and (self._has_floor or speaking or not self.owes_answer):
            return []
        if not -1e-6 < stream.time_s - self.hearing.time_s < ROW_S:
            raise FloorcastError("give `decide` all of this stream's rows before `decide_now`")
        self._time_s = max(self._time_s, stream.time_s)
        if self._objected:
            return [self._keep_or_yield(1.0)]
        if self.state is not State.WAITING or stream.wearer_queued_s:
            return []
        peek = stream.peek()
        if peek.enter is not None:
            self._scores.latest = peek.enter
        if not self.hearing.stays_quiet(peek.others_power):
            return []
        decision = self._answer_or_wait()
        return [decision] if decision.action == "enter" else []

    @property
    def _has_floor(self) -> bool:
        return Event.YIELD in TRANSITIONS[self.state]

    @property
    def _window_s(self) -> float:
        return self.settings.transcript_delay_s + LATE_S

    @property
    def _longest_wait_s(self) -> float | None:
        longest_s = self.settings.max_wait_s
        if self._addressed:
            return ADDRESSED_WAIT_S if longest_s is None else min(longest_s, ADDRESSED_WAIT_S)
        return longest_s

    def _owe(self, until_s: float) -> None:
        self._owed_until_s = max(self._owed_until_s, until_s)

    def _listen(self, ticks: list[list[float]], power: list[float], speaking: bool | None) -> None:
        hearing, before_s = self.hearing, self.hearing.others_s
        expected = self.state in (State.IDLE, State.SPEAKING) and self.silence_s > SAME_VOICE_S
        hearing.follow(self._time_s, ticks, power, speaking, expected, self._window_s)
        if self.insists:
            hearing.bid = Bid()
        if hearing.others_s > before_s:
            self._scores.end_pause()
            if hearing.bid.speech_s > WORD_S:
                self._owe(hearing.others_s + BREATH_S)

    def _settle(self, speaking: bool | None) -> None:
        while not self._objected and (event := self._event(speaking)):
            self._move(event)

    def _event(self, speaking: bool | None) -> Event | None:
        """What was heard, or has run out, that ends the present state."""
        hearing, state = self.hearing, self.state
        quiet_s, lasted_s = self._time_s - hearing.wearer_s, self._time_s - self._since_s
        if state is State.SPEAKING:
            stopped = speaking is False or quiet_s >= OWN_PAUSE_S
            return Event.WEARER_STOPS if stopped else None
        if state is State.STOPPING:
            if speaking is False or quiet_s >= STOPPED_S:
                return Event.WEARER_STOPS
            return Event.TIMEOUT if hearing.wearer_s > self._since_s + STOPPING_S else None
        if speaking or (speaking is None and quiet_s < ROW_S - 1e-6):
            return Event.WEARER_SPEAKS
        if state is State.IDLE:
            return Event.OTHERS_SPEAK if self.owes_answer else None
        if state is State.PREPARING:
            return Event.TIMEOUT if lasted_s >= TIMEOUT_S else None
        if state is State.LISTENING:
            return Event.OTHERS_PAUSE if self.silence_s > 0 else None
        if self.silence_s <= 0:
            return Event.OTHERS_SPEAK
        unused_s = min(lasted_s, self.silence_s - self.settings.min_wait_s)
        return Event.TIMEOUT if self._longest_wait_s is None and unused_s >= TIMEOUT_S else None

    def _move(self, event: Event) -> None:
        """The only place where the state changes."""
        self.state, self._since_s = TRANSITIONS[self.state][event], self._time_s
        if event in (Event.ENTER, Event.DEADLINE):
            self._owed_until_s, self._addressed, self._entered_s = NEVER, False, self._time_s
            self._insists_until_s = math.inf if event is Event.DEADLINE else NEVER
            self.hearing.bid = Bid()
        elif event is Event.WEARER_SPEAKS:
            self._insists_until_s = min(self._insists_until_s, self._time_s + INSISTS_S)
            self._request, self._scores.best, self._scores.best_before = None, 0.0, 0.0
        elif event is Event.TIMEOUT and self.state is State.IDLE:
            self._owed_until_s, self._insists_until_s, self._request = NEVER, NEVER, None

    def _keep_or_yield(self, probability: float) -> Decision:
        hearing, settings, threshold, reason = self.hearing, self.settings, None, None
        time_s, bid = self._time_s, hearing.bid
        overlap_s, quiet_s = hearing.others_s - bid.began_s, time_s - hearing.others_s
        # A backchannel that is over is no reason to stop, but a takeover may be between words.
        goes_on = quiet_s < (ROW_S if overlap_s >= settings.max_overlap_s else BLIP_S)
        # A bid has gaps between its words, but two clicks far apart are no bid.
        long_enough = min(overlap_s, 2 * bid.speech_s) >= settings.min_overlap_s
        if goes_on and bid.speech_s and long_enough:
            threshold = falling(
                settings.yield_threshold, overlap_s, settings.min_overlap_s, settings.max_overlap_s
            )
        if self._objected:
            reason, self._told_s = "words", max(self._told_s, time_s)  # more may follow them
        elif self.state is State.PREPARING and bid.speech_s > WORD_S:
            reason = "resumed"
        elif threshold is not None and probability >= threshold:
            reason = "forecast" if threshold else "overlap"
        if reason is None:
            return Decision("hold", time_s, probability, threshold, self.state.value)
        self._move(Event.YIELD)
        self._owe(time_s + STOPPING_S + ROW_S)
        self._objected = False
        return Decision("yield", time_s, probability, threshold, reason)

    def _wait_or_enter(self, gap: float) -> Decision:
        time_s, moves, request = self._time_s, TRANSITIONS[self.state], self._request
        if request and time_s >= request.due_s - 1e-6 and Event.DEADLINE in moves:
            self._move(Event.DEADLINE)
            return Decision("enter", time_s, gap, 0.0, "deadline")
        longest_s = self._longest_wait_s
        overdue = self.owes_answer and longest_s is not None and self.silence_s >= longest_s
        if Event.ENTER not in moves or (self.hearing.run_s and not overdue):
            return Decision("hold", time_s, self._scores.latest, None, "listening")
        threshold = request.threshold(self.settings, time_s, self.silence_s) if request else None
        if threshold is not None and gap >= threshold:
            self._move(Event.ENTER)
            return Decision("enter", time_s, gap, threshold, "requested")
        return self._speak_unasked() if self.state is State.IDLE else self._answer_or_wait()

    def _answer_or_wait(self) -> Decision:
        settings, scores, silence_s = self.settings, self._scores, self.silence_s
        probability, threshold = scores.latest, None
        if silence_s >= settings.min_wait_s - 1e-6:
            if settings.max_wait_s is not None and self.hearing.room_talks(silence_s):
                probability = max(probability, scores.usual)  # the forecast waits for that voice
            probability = scores.best = max(scores.best, probability)
            threshold = scores.threshold(settings, silence_s, self._longest_wait_s)
        if threshold is None or probability < threshold:
            likely = probability >= settings.likely_threshold and silence_s > BLIP_S
            return Decision("hold", self._time_s, probability, threshold, "waiting", likely)
        reason = "addressed" if self._addressed else "forecast" if threshold else "silence"
        scores.answered(probability)
        self._move(Event.ENTER)
        return Decision("enter", self._time_s, probability, threshold, reason)

    def _speak_unasked(self) -> Decision:
        time_s, acted_s = self._time_s, max(self.hearing.wearer_s, self._entered_s)
        if acted_s == NEVER:
            reason, after_s, quiet_s = "opening", self.settings.open_after_s, time_s
        else:
            reason, after_s = "prompt", self.settings.prompt_after_s
            quiet_s = min(self.silence_s, time_s - acted_s)
        if after_s is None or quiet_s < after_s:
            return Decision("hold", time_s, self._scores.latest, None, "idle")
        self._move(Event.ENTER)
        return Decision("enter", time_s, self._scores.latest, None, reason)


def can_decide(forecast: Forecast) -> bool:
    """A model trained on first-person media does not say who speaks now."""
    given = forecast.enter is not None and forecast.yield_ is not None
    return given and not math.isnan(forecast.now[0, 0])
