"""From forecasts to decisions: when an agent should start to speak, and when it should stop.

A forecast says what a person in the wearer's place would do. An agent needs more: it must answer
in the end, stop in the end, and know that the floor is still its own while it thinks or pauses.
"""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from floorcast.errors import FloorcastError
from floorcast.frontend.words import plain
from floorcast.runtime.echo import EchoGate
from floorcast.runtime.presets import PRESETS, PolicySettings
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import ROW_S

NEVER = -math.inf
BLIP_S = 0.07  # a shorter sound does not break a silence
WORD_S = 0.15  # less speech than this is owed no answer
BREATH_S = 0.5  # speech after a shorter gap goes on with the same bid for the floor
OWN_PAUSE_S = 0.8  # the wearer keeps the floor through a shorter silence
STOPPING_S = 0.6  # how long the wearer may still be heard after a yield
RECOGNISER_S = 1.5  # how long after speech its words may come
ADDRESSED_WAIT_S = 1.0
# A forecaster that sees the wearer answer late expects it to answer less. So where `enter` has been
# lower than this at the turns answered lately, its threshold is lowered in proportion.
USUAL_ENTER, ADAPTATION = 0.65, 0.3


class Decision(NamedTuple):
    action: Literal["enter", "yield", "hold"]
    time_s: float
    probability: float  # of `yield` while the floor is the wearer's, otherwise of `enter`
    threshold: float | None  # what it has to reach now; None where no probability would do
    reason: str


class Policy:
    """One conversation's decisions. It takes a preset's name, and changes to its settings."""

    def __init__(self, preset: str = "balanced", **changes: Any) -> None:
        self.settings = PolicySettings()
        self.configure(preset, **changes)
        self.reset()

    def configure(self, preset: str | None = None, **changes: Any) -> None:
        """Change settings at any time. A preset sets the thresholds, waits and overlaps."""
        if preset is not None and preset not in PRESETS:
            raise FloorcastError(f"no preset {preset!r}; choose from {', '.join(PRESETS)}")
        values = dict(self.settings) | PRESETS.get(preset or "", {}) | changes
        self.settings = PolicySettings.parse(values, "policy")

    def reset(self) -> None:
        """Start a new conversation, as `Stream.reset` does."""
        self.owes_answer = False  # others have spoken, and the wearer has not gone on since
        self._time_s = 0.0
        self._others_s = self._told_s = self._wearer_s = NEVER  # when each last spoke
        self._entered_s = self._yielded_s = self._turn_ends_s = NEVER
        self._run_s = 0.0  # others' unbroken sound
        self._bid_began_s = self._bid_speech_s = 0.0
        self._best = 0.0  # the highest `enter` of this pause
        self._usual, self._echo = USUAL_ENTER, EchoGate()
        self._preparing = self._addressed = self._objected = False

    def addressed(self) -> None:
        """The wearer was spoken to, as by its name: answer within a second of silence."""
        self._addressed = self.owes_answer = True

    def push_words(self, text: str) -> None:
        """Others' final words. Any but an acknowledgement interrupts, however short it was."""
        harmless = {"", *map(plain, self.settings.acknowledgements)}
        if self._time_s - self._others_s < RECOGNISER_S and self._time_s < self._turn_ends_s:
            self._objected |= not harmless.issuperset(map(plain, text.split()))

    def concede(self, until_s: float) -> None:
        """Something else gave others the floor, and hears them until this time of the stream."""
        self._told_s, self._turn_ends_s, self._best = until_s, NEVER, 0.0
        self._preparing, self.owes_answer = False, True

    def decide(self, forecast: Forecast, speaking: bool | None = None) -> list[Decision]:
        """One decision for each of a stream's new rows.

        `speaking` is whether the wearer is in mid-turn, its pauses included. Without it, that is
        judged from the wearer's sound.
        """
        if not len(forecast):
            return []
        if not can_decide(forecast):
            raise FloorcastError("a policy needs a model that gives `now`, `enter` and `yield`")
        if forecast.time_s[0] <= self._time_s:
            raise FloorcastError("these rows are not new; reset the policy with its stream")
        ticks = forecast.extras.get("ticks", forecast.now[:, None]) > 0.5
        if "others_power" in forecast.extras:
            powers = forecast.extras["others_power"].ravel().tolist()
            echo = map(self._echo.is_echo, powers, *ticks.reshape(-1, 2).T.tolist())
            ticks[..., 1] &= ~np.fromiter(echo, bool).reshape(len(ticks), -1)
        columns: Any = (forecast.time_s, ticks, forecast.enter, forecast.yield_)
        decisions = []
        for time_s, heard, enter, yield_ in zip(*(c.tolist() for c in columns), strict=True):
            self._time_s = time_s
            self._follow(heard, speaking)
            if self._preparing or time_s < self._turn_ends_s:
                decisions.append(self._keep_or_yield(yield_))
            else:
                decisions.append(self._wait_or_enter(enter))
        return decisions

    def _follow(self, ticks: list[list[bool]], speaking: bool | None) -> None:
        step_s = ROW_S / len(ticks)
        for index, (wearer, others) in enumerate(ticks, 1 - len(ticks)):
            time_s = self._time_s + index * step_s
            self._run_s = self._run_s + step_s if others else 0.0
            if self._run_s > BLIP_S:
                self._hear_others(time_s, min(self._run_s, time_s - self._others_s))
            if wearer and speaking is None:
                self._hear_wearer(time_s, OWN_PAUSE_S)
        if speaking:
            self._hear_wearer(self._time_s, 1.5 * ROW_S)
        elif speaking is not None:
            self._turn_ends_s = NEVER

    def _hear_others(self, time_s: float, new_s: float) -> None:
        if time_s - new_s - self._others_s > BREATH_S or self._others_s <= self._entered_s:
            self._bid_began_s, self._bid_speech_s = time_s - new_s, 0.0
        self._bid_speech_s += new_s
        self._others_s, self._best = time_s, 0.0
        self.owes_answer |= self._bid_speech_s > WORD_S

    def _hear_wearer(self, time_s: float, keeps_floor_s: float) -> None:
        self._wearer_s = time_s
        if time_s > self._yielded_s + STOPPING_S:
            self._turn_ends_s, self._preparing = time_s + keeps_floor_s, False
            if time_s - max(self._others_s, self._told_s) > BREATH_S:
                self.owes_answer = self._addressed

    def _keep_or_yield(self, probability: float) -> Decision:
        settings, threshold, reason = self.settings, None, None
        overlap_s, quiet_s = self._others_s - self._bid_began_s, self._time_s - self._others_s
        # A backchannel that is over is no reason to stop, but a takeover may be between words.
        goes_on = quiet_s < (ROW_S if overlap_s >= settings.max_overlap_s else BLIP_S)
        is_new = self._others_s > self._entered_s
        # A bid has gaps between its words, but two clicks far apart are no bid.
        long_enough = min(overlap_s, 2 * self._bid_speech_s) >= settings.min_overlap_s
        if goes_on and is_new and long_enough:
            threshold = _falling(
                settings.yield_threshold, overlap_s, settings.min_overlap_s, settings.max_overlap_s
            )
        if self._objected:
            reason = "words"
        elif self._preparing and self.owes_answer and is_new:
            reason = "resumed"
        elif threshold is not None and probability >= threshold:
            reason = "forecast" if threshold else "overlap"
        if reason is None:
            state = "preparing" if self._preparing else "speaking"
            return Decision("hold", self._time_s, probability, threshold, state)
        self._yielded_s, self._turn_ends_s = self._time_s, NEVER
        self._preparing, self._objected, self.owes_answer = False, False, True
        return Decision("yield", self._time_s, probability, threshold, reason)

    def _wait_or_enter(self, probability: float) -> Decision:
        settings, threshold, reason = self.settings, None, None
        self._objected = False
        last_s = max(self._others_s, self._told_s)
        silence_s = self._time_s - last_s
        if self._run_s or silence_s <= 0 or self._time_s == self._wearer_s:
            return Decision("hold", self._time_s, probability, None, "listening")
        if self.owes_answer and silence_s >= settings.min_wait_s:
            # People who have not answered at once seldom do, so `enter` sinks as a pause goes on.
            probability = self._best = max(self._best, probability)
            threshold = self._entry_threshold(silence_s)
            if probability >= threshold:
                self._usual += ADAPTATION * (probability - self._usual)
                reason = "addressed" if self._addressed else "forecast" if threshold else "silence"
        elif not self.owes_answer:
            reason = self._reason_to_speak_unasked(max(last_s, self._wearer_s))
        if reason is None:
            state = "waiting" if self.owes_answer else "idle"
            return Decision("hold", self._time_s, probability, threshold, state)
        self._entered_s, self._yielded_s = self._time_s, NEVER
        self._preparing, self._addressed, self.owes_answer = True, False, False
        return Decision("enter", self._time_s, probability, threshold, reason)

    def _entry_threshold(self, silence_s: float) -> float:
        settings = self.settings
        threshold, longest_s = settings.enter_threshold, settings.max_wait_s
        if longest_s is not None:  # without a bound, not every turn is meant to be answered
            threshold *= min(1, self._usual / USUAL_ENTER)
        if self._addressed:
            longest_s = ADDRESSED_WAIT_S if longest_s is None else min(longest_s, ADDRESSED_WAIT_S)
        return _falling(threshold, silence_s, settings.min_wait_s, longest_s)

    def _reason_to_speak_unasked(self, last_speech_s: float) -> str | None:
        if self._wearer_s == self._entered_s == NEVER:
            reason, after_s, quiet_s = "opening", self.settings.open_after_s, self._time_s
        else:
            reason, after_s = "prompt", self.settings.prompt_after_s
            quiet_s = self._time_s - last_speech_s
        return reason if after_s is not None and quiet_s >= after_s else None


def can_decide(forecast: Forecast) -> bool:
    """A model trained on first-person media does not say who speaks now."""
    given = forecast.enter is not None and forecast.yield_ is not None
    return given and not math.isnan(forecast.now[0, 0])


def _falling(threshold: float, elapsed_s: float, first_s: float, last_s: float | None) -> float:
    if last_s is not None and elapsed_s >= last_s:
        return 0.0
    if last_s is None or elapsed_s <= first_s:
        return threshold
    return threshold * (last_s - elapsed_s) / (last_s - first_s)
