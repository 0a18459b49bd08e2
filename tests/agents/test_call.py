"""What must hold in any call, over random speech, transcripts, forecasts and agents."""

import itertools
import math
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np
import pytest

from floorcast.agents import steps
from floorcast.agents.call import Call
from floorcast.runtime.policy import Policy
from floorcast.runtime.states import State
from floorcast.timeline.forecast import NO_ROWS, Forecast, Peek

FRAME_S, TALK_S, QUIET_S = 0.02, 40, 40
LOUD, QUIET = (np.full(320, level, "<i2").tobytes() for level in (3000, 0))


class ScriptedStream:
    """It hears who speaks without error, and forecasts at random."""

    sample_rate, channels, wearer_queued_s = 16_000, 1, 0

    def __init__(self, rng):
        self.rng, self.ticks, self.time_s = rng, [], 0.0

    def push(self, sound, wearer):
        self.ticks.append([wearer, sound == LOUD])
        self.time_s = round(self.time_s + FRAME_S, 2)
        if len(self.ticks) < 10:
            return NO_ROWS
        ticks, self.ticks = np.array([self.ticks], np.float32), []
        probs, scores = np.full((1, 10, 3), 1 / 3), self.rng.random((2, 1)) ** 2
        return Forecast(np.array([self.time_s]), ticks[:, -1], probs, *scores, {"ticks": ticks})

    def peek(self):
        return Peek(self.time_s, None, [float(others) for _, others in self.ticks])

    def push_words(self, text, **options):
        pass


@dataclass
class Record:
    said: list = field(default_factory=list)  # (text, when its speech ended)
    speech: list = field(default_factory=list)
    delivered: list = field(default_factory=list)
    left_out: list = field(default_factory=list)
    frames: list = field(default_factory=list)  # (time_s, the agent speaks, state, decisions)


def play(seed, preset, mode):
    rng, record = np.random.default_rng(seed), Record()
    model = SimpleNamespace(stream=lambda **_: ScriptedStream(rng))
    call = Call(
        model, Policy(preset), mode, speculates=bool(seed % 2), detects_speech=seed % 3 == 0
    )
    due, now_s = [], rng.uniform(0, 2)
    while now_s < TALK_S:
        end_s = now_s + rng.choice([0.1, 0.3, 1, 3]) * rng.uniform(0.8, 1.5)
        record.speech.append((now_s, end_s))
        if rng.random() < 0.8:
            text = rng.choice(["Okay.", "Yes.", f"Number {len(record.speech)}."])
            record.said.append((text, end_s))
            due.append((end_s + rng.choice([0.1, 0.5, 2, 6]), text))
        now_s = end_s + rng.choice([0.3, 1, 6]) * rng.uniform(0.8, 1.5)
    due.sort(reverse=True)
    agent = (0.5, 4.5) if rng.random() < 0.5 else (math.inf, math.inf)
    for time_s in np.arange(0, TALK_S + QUIET_S, FRAME_S):
        speaks = agent[0] <= time_s < agent[1]
        if speaks != call.agent_speaking:
            call.agent_started() if speaks else call.agent_stopped()
        loud = any(start <= time_s < end for start, end in record.speech)
        detected = any(
            start + 0.2 <= min(time_s, end) and time_s < end + 0.2 for start, end in record.speech
        )
        if not call.caller.own and detected != call.caller.detected:
            call.speech_started(0.2) if detected else call.speech_stopped(0.2)
        call.hear_caller(LOUD if loud else QUIET)
        while due and due[-1][0] <= time_s:
            call.hear_words(due.pop()[1])
        record.frames.append((call.time_s, speaks, call.policy.state, call.take_decisions()))
        while (step := call.next_step()) is not None:
            record.delivered += [each.text for each in getattr(step, "transcripts", ())]
            if isinstance(step, steps.Interrupt) or getattr(step, "interrupt", False):
                agent = (math.inf, math.inf)
            elif isinstance(step, steps.Answer) or getattr(step, "answer", False):
                start_s = time_s + rng.choice([0.3, 3, math.inf])  # late, or never
                agent = (start_s, start_s + rng.uniform(1, 6))
        record.left_out += call.transcripts.take_left_out()
    return record


@pytest.fixture(
    scope="module",
    params=[
        *itertools.product(range(24), ["balanced"], ["pair"]),
        *itertools.product(range(24, 30), ["eager", "dictation"], ["pair"]),
        *itertools.product(range(30, 38), ["meeting"], ["group"]),
    ],
    ids=str,
)
def played(request):
    return play(*request.param), Policy(request.param[1]).settings


def test_no_words_are_lost(played):
    record, _ = played
    left_out = [each.text for each in record.left_out]
    assert sorted(record.delivered + left_out) == sorted(text for text, _ in record.said)
    for each in record.left_out:
        assert (each.reason, each.text in ("Okay.", "Yes.")) == ("acknowledgement", True)
    excused = [
        text
        for text, end_s in record.said
        if sum(speaks for time_s, speaks, *_ in record.frames if time_s > end_s) * FRAME_S > 2
    ]
    assert all(left_out.count(text) <= excused.count(text) for text in left_out)


def test_a_finished_turn_is_entered_within_the_longest_wait_and_a_row(played):
    record, settings = played
    starts_s = [start_s for start_s, _ in record.speech[1:]] + [math.inf]
    for (start_s, end_s), next_s in zip(record.speech, starts_s, strict=True):
        due_s = end_s + (settings.max_wait_s or math.inf) + 0.2 + 2 * FRAME_S
        during = [frame for frame in record.frames if start_s - 1 < frame[0] <= due_s]
        if end_s - start_s > 0.7 and due_s < next_s and not any(frame[1] for frame in during):
            assert any(d.action == "enter" for *_, own in during for d in own if d.time_s > end_s)


def test_it_never_enters_while_the_agent_speaks(played):
    frames = played[0].frames
    assert not [d for _, speaks, _, own in frames for d in own if speaks and d.action == "enter"]


def test_no_state_lasts_for_ever(played):
    frames = played[0].frames
    assert frames[-1][2] is State.IDLE
    for state, own in itertools.groupby(frames, key=lambda frame: frame[2]):
        assert state is State.IDLE or len(list(own)) * FRAME_S < 30
