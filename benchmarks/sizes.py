"""Each general command on a usual input and on one ten times as large: CPU time and peak memory.

The studies' extractors and recipes have benchmarks of their own, and so has `serve`.
"""

import itertools
import shutil
import tempfile
from pathlib import Path
from typing import Any

from benchmarks._common import Size, data, measure_command
from floorcast.formats.files import write_text
from tests.made_up import write_calls

MEMORY_CAP_MB = {"predict": 300, "extract": 300, "evaluate": 300, "run": 1000}


def real_calls(folder: Path, minutes: int) -> Path:
    """The bank's calls, of about a minute each, many times over."""
    folder.mkdir()
    calls = itertools.cycle(sorted(data("recordings/bank").glob("*.flac")))
    for at, path in enumerate(itertools.islice(calls, max(6, minutes))):
        shutil.copyfile(path, folder / f"{at}.flac")
    return folder


def _costs(home: Path, minutes: int) -> dict[str, Any]:
    calls = write_calls(home / "calls", 3, minutes * 60)
    write_text(calls / "splits.csv", "recording,split\ncall0,train\ncall1,select\ncall2,test\n")
    sound, rttm, store, run = (
        calls / "call0.wav",
        calls / "call0.rttm",
        home / "store",
        home / "run",
    )
    again, spoken = home / "again", [real_calls(home / "real", minutes), "--wearer", 1]
    given = ["--wearer", "ch1", "--words", calls / "call0.ctm", "-o"]
    commands: dict[str, list[object]] = {
        "predict sound": ["predict", sound, *given, home / "a.csv"],
        "predict page": ["predict", sound, *given, home / "a.html"],
        "predict rttm": ["predict", rttm, *given, home / "a.json"],
        "score": ["score", home / "a.csv", rttm, "--wearer", "ch1", "-o", home / "metrics.csv"],
        "prepare": ["prepare", "folder", calls, "-o", store],
        "extract": ["extract", store, "logmel"],
        "run": ["run", "timing", "--store", store, "-o", run],
        "freeze": ["freeze", run],
        "test": ["test", run],
        "report": ["report", run, "-o", home / "report.html"],
        "import-forecasts": [
            "import-forecasts",
            f"own={run / 'model'}",
            "--store",
            store,
            "-o",
            again,
        ],
        "compare": ["compare", run, again],
        "report paper": ["report", run, again, "--paper", home / "paper"],
        "evaluate": ["evaluate", *spoken, "--no-peers", "-o", home / "calls.html"],
        "tune": ["tune", *spoken, "-o", home / "tuned"],
        "export": ["export", run, "-o", home / "model"],
        "render": ["render", "--seconds", minutes, "-o", home / "rendered"],
    }
    return {name: measure_command(*arguments) for name, arguments in commands.items()}


def main(size: Size) -> dict[str, Any]:
    minutes = 1 if size.quick else 12
    with tempfile.TemporaryDirectory() as scratch:
        usual, large = (_costs(Path(scratch, str(n)), n) for n in (minutes, 10 * minutes))
    figures = {
        name: {
            "cpu_s": [round(c.cpu_s, 1) for c in (usual[name], cost)],
            "peak_mb": round(cost.peak_mb),
        }
        for name, cost in large.items()
    }
    met = all(
        cost.cpu_s <= 12 * usual[name].cpu_s
        and cost.peak_mb <= MEMORY_CAP_MB.get(name.split()[0], float("inf"))
        for name, cost in large.items()
    )
    return {"minutes": [minutes, 10 * minutes], **figures, "target_met": met}
