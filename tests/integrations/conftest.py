import importlib
import inspect
from typing import NamedTuple

import numpy as np
import pytest

from floorcast.cli.demo import SAMPLE
from floorcast.frontend.media_rows import load_sound
from tests.integrations import clock
from tests.integrations.line import RATE, Line

QUESTION = "hello this is Harper Valley national bank my name is Jennifer how can I help you today"


class Voices(NamedTuple):
    question: np.ndarray  # the agent's, of 5 s
    word: np.ndarray
    turn: np.ndarray
    phrase: np.ndarray  # an unfinished one
    bystander: np.ndarray


def cut(sound, start_s, end_s, dbfs=-20):
    part = sound[round(start_s * RATE) : round(end_s * RATE)]
    fade = np.minimum(1, np.minimum(np.arange(len(part)), np.arange(len(part))[::-1]) / 160)
    return part * fade * 10 ** (dbfs / 20) / part.std()


@pytest.fixture(scope="session")
def voices(request):
    """Real people where the recordings are at hand, or else the bundled call's synthetic voices."""
    try:
        bank = request.getfixturevalue("data") / "recordings/bank"
    except pytest.skip.Exception:
        caller, agent = load_sound(SAMPLE.with_suffix(".opus"))
        spans = [(agent, 9.49, 14.49), (caller, 12.08, 12.5), (caller, 20.3, 23.33)]
        spans += [(caller, 4.31, 5.21), (agent, 17.33, 19.7)]
    else:
        names = ("00d676d7058c49bb", "0002f70f7386445b")
        (caller, agent), (other, _) = (load_sound(bank / f"{name}.flac") for name in names)
        spans = [(agent, 1.69, 6.7), (caller, 31.42, 31.9), (caller, 7.82, 12.11)]
        spans += [(caller, 18.47, 19.3), (other, 13.72, 15.16)]
    return Voices(*(cut(*span) for span in spans))


@pytest.fixture
def line(voices):
    return Line(voices.question, QUESTION)


@pytest.fixture(params=["pipecat", "livekit"])
def agent(request):
    pytest.importorskip(request.param)
    return importlib.import_module(f"tests.integrations.in_{request.param}").agent


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Tests that are coroutines run on the jumping clock."""
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    names = inspect.signature(pyfuncitem.obj).parameters
    clock.run(pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names}))
    return True
