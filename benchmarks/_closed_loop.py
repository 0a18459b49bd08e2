"""A simulated call, in which the agent does as its policy says and the caller reacts to that."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from benchmarks import _scripts
from floorcast.corpora.scenes.acoustics import convolve, gain, room_response, tone_response
from floorcast.corpora.scenes.noise import hiss
from floorcast.corpora.scenes.speech import LEAD
from floorcast.corpora.scenes.voices import Voice
from floorcast.frontend.resample import RATE
from floorcast.runtime.model import Model
from floorcast.runtime.policy import Decision, Policy

CHUNK = RATE // 25
ECHO_DB = -15
STOP_S = 0.05  # from a yield to the agent's silence
GIVE_UP_S = 5
ROOM_S = 240  # an exchange that starts within the call has this long to end


class Setup(NamedTuple):
    flag: bool = False
    echo: bool = True
    echo_late_s: tuple[float, float] = (0, 0.3)
    thinking_s: tuple[float, float] = (0.3, 0.9)
    constant: float | None = None  # the policy still hears who speaks, but gets this for a forecast


@dataclass
class Tally:
    """A delay is infinite where the policy never acted."""

    takeover_delays_s: list[float] = field(default_factory=list)
    backchannel_yields: list[bool] = field(default_factory=list)
    echo_yields: list[bool] = field(default_factory=list)
    entries: list[tuple[float, float]] = field(default_factory=list)  # a turn's end, and the delay
    pauses_s: list[float] = field(default_factory=list)
    cut_offs: int = 0


class Call:
    def __init__(
        self,
        model: Model,
        policy: Policy,
        voices: list[Voice],
        setup: Setup,
        seed: int,
        seconds: int,
    ) -> None:
        self.stream, self.policy, self.setup, self.seconds = model.stream(), policy, setup, seconds
        self.rng = rng = np.random.default_rng(seed)
        self.caller_voice, self.agent_voice = (voices[i] for i in rng.permutation(len(voices))[:2])
        self.level, rt60_s = gain(rng.uniform(-36, -18)), rng.uniform(0.2, 0.6)
        self.room = room_response(rng, rt60_s, rng.uniform(10, 30))
        speaker = tone_response(rng, 2, (rng.uniform(100, 300), 8000))
        late = np.pad(room_response(rng, rt60_s, rng.uniform(5, 20)), (0, len(speaker)))
        self.echo_path = np.pad(
            convolve(late, speaker), (int(rng.uniform(*setup.echo_late_s) * RATE), 0)
        )
        length = (seconds + ROOM_S) * RATE
        self.caller = hiss(length, rng) * gain(rng.uniform(-45, -25))
        self.agent, self.echo = np.zeros((2, length), np.float32)
        self.agent_start_s = self.agent_end_s = 0.0
        self.echo_gain = np.float32(0)
        self.acted: list[tuple[str, float]] = []

    @property
    def now_s(self) -> float:
        return self.stream.time_s

    def run(self, tally: Tally) -> None:
        start_s, takeover = 0.5, False
        if self.rng.random() < 0.5:  # the agent greets, before it has heard how loud the caller is
            self.policy.configure(open_after_s=0)
            self._run_until(GIVE_UP_S, "enter")
            start_s, takeover = self._agent_speaks(tally)
        while self.now_s < self.seconds:
            if self._caller_speaks(start_s, takeover, tally):
                start_s, takeover = self._agent_speaks(tally)
            else:
                start_s, takeover = self.now_s + 0.1, False

    def _caller_speaks(self, start_s: float, takeover: bool, tally: Tally) -> bool:
        """Whether the turn got an answer."""
        turn = self._say(_scripts.caller_turn(self.caller_voice, self.rng, takeover), start_s)
        end_s = start_s + turn.seconds
        self._run_until(end_s + GIVE_UP_S, "enter", after_s=end_s)
        if takeover:
            tally.takeover_delays_s.append(self._first("yield", start_s) - start_s)
        delay_s = self._first("enter", end_s) - end_s
        tally.entries.append((end_s, delay_s))
        tally.pauses_s += [past - first for first, past in turn.pauses_s]
        tally.cut_offs += sum(a == "enter" and start_s < at <= end_s for a, at in self.acted)
        if math.isinf(delay_s):
            self._run_until(self.agent_end_s + 0.5)
        return math.isfinite(delay_s)

    def _agent_speaks(self, tally: Tally) -> tuple[float, bool]:
        """When the caller speaks next, and whether that is a takeover."""
        began_s, end_s = self.now_s, self.agent_end_s
        event = self.rng.choice(["nothing", "backchannel", "takeover"])
        at_s = self.rng.uniform(self.agent_start_s + 0.8, end_s - 2)
        stopped = self._run_until(end_s if event == "nothing" else at_s - 0.25, "yield", began_s)
        if stopped or event == "nothing":
            tally.echo_yields.append(stopped)
        elif event == "takeover":
            return at_s, True
        else:
            self._say(_scripts.backchannel(self.caller_voice, self.rng), at_s)
            stopped = self._run_until(end_s, "yield", began_s)
            tally.backchannel_yields.append(stopped)
        if stopped:  # the caller speaks up just as the agent means to go on
            self._run_until(self.now_s + GIVE_UP_S, "enter", self.now_s)
            return self.now_s + 0.1, False
        return max(self.now_s + 0.05, end_s + self.rng.uniform(0.2, 1.0)), False

    def _first(self, action: str, after_s: float) -> float:
        return next((at for a, at in self.acted if a == action and at > after_s), math.inf)

    def _run_until(self, end_s: float, action: str = "", after_s: float = 0) -> bool:
        """Stops early, with True, once the policy has taken this action."""
        while math.isinf(self._first(action, after_s)):
            if self.now_s >= end_s:
                return False
            self._step()
        return True

    def _step(self) -> None:
        chunk = slice(first := round(self.now_s * RATE), first + CHUNK)
        microphone = (self.caller[chunk] + self.echo[chunk]) * self.level
        if self.setup.flag:
            playing = bool(self.agent_start_s <= self.now_s + CHUNK / RATE / 2 < self.agent_end_s)
            forecast = self.stream.push(microphone, playing)
        else:
            forecast = self.stream.push(microphone, self.agent[chunk] * self.level)
        if self.setup.constant is not None:
            constant = np.full(len(forecast), self.setup.constant)
            forecast = replace(forecast, enter=constant, yield_=constant)
        for decision in self.policy.decide(forecast) + self.policy.decide_now(self.stream):
            self._act(decision)

    def _act(self, decision: Decision) -> None:
        if decision.action != "hold":
            self.acted.append((decision.action, decision.time_s))
            self._stop_agent(self.now_s + STOP_S)
        if decision.action == "enter":
            self._start_agent(self.now_s + self.rng.uniform(*self.setup.thinking_s))

    def _say(self, utterance: _scripts.Utterance, start_s: float) -> _scripts.Utterance:
        sound = convolve(np.pad(utterance.sound, (0, len(self.room))), self.room)
        self.caller[round(start_s * RATE) - LEAD :][: len(sound)] += sound * gain(
            self.rng.normal(0, 2)
        )
        return utterance

    def _start_agent(self, start_s: float) -> None:
        turn = _scripts.agent_turn(self.agent_voice, self.rng)
        self.agent_start_s, self.agent_end_s = start_s, start_s + turn.seconds
        first, echo = round(start_s * RATE) - LEAD, self._echo_of(turn.sound)
        self.echo_gain = (
            self.setup.echo * gain(ECHO_DB) * np.linalg.norm(turn.sound) / np.linalg.norm(echo)
        )
        self.agent[first:][: len(turn.sound)] = turn.sound
        self.echo[first:][: len(echo)] += echo * self.echo_gain

    def _stop_agent(self, at_s: float) -> None:
        if at_s < self.agent_end_s:
            first = round(at_s * RATE)
            unsaid = self.agent[first : round((self.agent_end_s + 1) * RATE)]
            echo = self._echo_of(unsaid)
            self.echo[first:][: len(echo)] -= echo * self.echo_gain
            unsaid[:], self.agent_end_s = 0, at_s

    def _echo_of(self, sound: np.ndarray) -> np.ndarray:
        return convolve(np.pad(sound, (0, len(self.echo_path))), self.echo_path)
