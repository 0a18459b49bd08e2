import io
import json
import runpy
import sys
import time
import types
from pathlib import Path

import numpy as np
import pytest

import floorcast
from floorcast.formats.media import write_sound
from tests.runtime.test_stream import call


@pytest.fixture
def piped(monkeypatch):
    return lambda data: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


@pytest.fixture
def microphone(monkeypatch):
    """A second of the caller's sound, and then Ctrl-C."""

    class InputStream(io.BytesIO):
        def __init__(self, samplerate, device, channels):
            if device not in (None, 3):
                raise ValueError(f"No input device matching {device!r}")
            super().__init__((call(samplerate)[0, :samplerate] / 32768).astype("f4").tobytes())

        def read(self, frames):
            if not (data := super().read(4 * frames)):
                raise KeyboardInterrupt
            return np.frombuffer(data, "f4")[:, None], False

    module = types.SimpleNamespace(InputStream=InputStream, PortAudioError=RuntimeError)
    monkeypatch.setitem(sys.modules, "sounddevice", module)


def test_samples_on_standard_input_give_a_streams_rows_and_decisions(cli, piped):
    piped(call(8000).T.tobytes())
    out = cli("listen", "-", "--rate", 8000, "--channels", 2, "--wearer", "ch1", "--json").out
    lines = [json.loads(line) for line in out.splitlines()]
    rows = floorcast.load().stream(8000).push(*call(8000))
    for column, expected in [
        ("time_s", rows.time_s),
        ("wearer_now", rows.now[:, 0]),
        ("enter", rows.enter),
        ("others_2.0", rows.probs[:, -1, 2]),
    ]:
        assert [line[column] for line in lines] == pytest.approx(expected, abs=1e-4)
    assert [line["reason"] for line in lines] == [d.reason for d in floorcast.Policy().decide(rows)]


def test_a_file_takes_as_long_as_it_lasts_and_settings_reach_the_policy(cli, tmp_path):
    write_sound(tmp_path / "quiet.wav", np.zeros((1, 9600)), 16000, "pcm_s16le")
    began = time.monotonic()
    lines = cli("listen", tmp_path / "quiet.wav", "--set", "open_after_s=0.4").out.splitlines()
    assert time.monotonic() - began >= 0.6
    assert ["enter (opening)" in line for line in lines] == [False, True, False]


def test_a_terminal_gets_a_panel_that_fits(cli, piped, monkeypatch):
    piped(call()[1].tobytes())
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "50")
    panel = cli("listen", "-").out.split("\x1b[6F")[-1].replace("\x1b[K", "").splitlines()
    assert [line.split()[0] for line in panel] == [
        "6.0",
        "wearer",
        "others",
        "enter",
        "yield",
        "policy",
    ]
    assert "#" in panel[2]
    assert "#" not in panel[1].partition("|")[0]
    assert max(map(len, panel)) < 50


def test_the_microphone_is_heard_until_interrupted(cli, refused, microphone):
    result = cli("listen", "--microphone", 3, "--rate", 48000, ok=False)
    assert (result.code, len(result.out.splitlines())) == (130, 5)
    assert "No input device matching 'tin can'" in refused("listen", "--microphone", "tin can")


def test_the_microphones_extra_is_named(refused, monkeypatch):
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    assert "`microphone` extra" in refused("listen")


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (b"", [], "no sound came"),
        (b"RIFF....WAVE", [], "is a sound file"),
        (bytes(8), ["--channels", 2], "choose from ch0, ch1"),
        (bytes(8), ["--wearer", 0], "no channel for others"),
        (bytes(8), ["--rate", 16], "sample rate"),
        (bytes(8), ["--preset", "hasty"], "choose from balanced"),
    ],
)
def test_bad_input_is_refused(refused, piped, data, options, cause):
    piped(data)
    assert cause in refused("listen", "-", *options)


def test_the_plain_example_answers_the_caller_and_yields_to_the_takeover(capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples" / "plain_agent.py")
    acts = [
        (line.split()[2], float(line.split()[0])) for line in capsys.readouterr().out.splitlines()
    ]
    assert any(action == "enter" and time_s > 8.9 for action, time_s in acts)
    assert any(action == "yield" and 20.3 < time_s < 21.4 for action, time_s in acts)
    assert not any(9.4 < time_s < 12 or 17.6 < time_s < 20.3 for _, time_s in acts)  # echo
