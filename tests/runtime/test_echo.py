import numpy as np
import pytest
from scipy import signal

import floorcast
from tests.runtime.test_stream import call


def yields(*under_the_wearer):
    """After a turn of others', these sounds on their channel while the wearer's flag is up."""
    stream, policy = floorcast.load().stream(), floorcast.Policy()
    policy.decide(stream.push(np.pad(speech(), (0, 16000)), False))
    decided = [policy.decide(stream.push(sound, True)) for sound in under_the_wearer]
    return [any(decision.action == "yield" for decision in part) for part in decided]


def speech():
    return call()[1, 8000:56000] / 32768


def test_echo_does_not_interrupt_but_speech_over_it_does():
    echo = 0.18 * speech()
    assert yields(echo, echo, echo[::-1] + 0.8 * speech()) == [False, False, True]


def test_an_echo_that_was_taken_for_others_in_the_greeting_is_learned_in_the_next_turn():
    stream, policy, echo = floorcast.load().stream(), floorcast.Policy(), 0.18 * speech()
    faint, turn = (np.pad(gain * speech(), (16000, 16000)) for gain in (0.03, 1))
    for sound, speaking in [(faint, False), (echo[:12000], True), (turn, False)]:
        policy.decide(stream.push(sound, speaking))
    decisions = policy.decide(stream.push(np.tile(echo, 2), True))
    assert "yield" not in {decision.action for decision in decisions}


@pytest.mark.parametrize("gain", [0.18, 0.05])
def test_where_there_is_no_echo_a_quiet_voice_interrupts(gain):
    assert yields(np.zeros(16000 * 15), gain * speech()) == [False, True]


@pytest.mark.parametrize("late_ms", [0, 50, 150, 290])
def test_a_telephone_lines_echo_is_not_heard_as_others(late_ms):
    voice = signal.resample_poly(signal.resample_poly(speech(), 1, 2), 2, 1)
    voice = np.tile(0.9 * voice / np.abs(voice).max(), 3)
    echo = 0.18 * np.pad(voice, (16 * late_ms, 0))[: len(voice)]
    wearer, others = (floorcast.load().stream().push(echo, voice).now > 0.5).sum(axis=0)
    assert others < 0.1 * wearer


def test_a_voice_as_quiet_as_the_echo_interrupts_where_the_detector_tells_them_apart():
    stream, policy = floorcast.load().stream(), floorcast.Policy()
    policy.decide(stream.push(np.pad(speech(), (0, 16000))))
    agent = np.tile(call()[0][np.abs(call()[0]).cumsum() > 1e5][:32000] / 32768, 7)
    microphone = 0.1 * np.pad(agent, (1600, 0))[: len(agent)]
    microphone[-48000:] += 0.15 * speech()
    decisions = policy.decide(stream.push(microphone, agent), speaking=True)
    first = next(decision.time_s for decision in decisions if decision.action == "yield")
    assert 15 < first < 16.5
