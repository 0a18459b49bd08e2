import numpy as np
import pytest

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


@pytest.mark.parametrize("gain", [0.18, 0.05])
def test_where_there_is_no_echo_a_quiet_voice_interrupts(gain):
    assert yields(np.zeros(16000 * 15), gain * speech()) == [False, True]
