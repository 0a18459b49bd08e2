"""The whole `predict` command on an hour of two-channel sound, beside Silero VAD on the same."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks._common import CACHE, Size, cpu_seconds, data, measure_command
from floorcast.formats.files import atomic
from floorcast.formats.media import write_sound
from floorcast.frontend.media_rows import load_sound
from floorcast.frontend.resample import RATE
from floorcast.voice.train.synthesis.silero import Silero


def long_call(minutes: int) -> Path:
    """Real headset excerpts, repeated, as FLAC at 16 kHz."""
    path = CACHE / f"headsets-{minutes}-min.flac"
    if not path.exists():
        clips = map(load_sound, sorted(data("recordings/headsets").glob("*.flac")))
        sound = np.concatenate(list(clips), axis=1)
        with atomic(path) as draft:
            write_sound(
                draft, sound[:, np.arange(minutes * 60 * RATE) % sound.shape[1]], RATE, "flac"
            )
    return path


def main(size: Size) -> dict[str, Any]:
    minutes = 10 if size.quick else 60
    path = long_call(minutes)
    own = measure_command("predict", path, "--wearer", 1, "-o", CACHE / "predict.csv")
    silero, sound = Silero(), load_sound(path)
    peer_s = cpu_seconds(lambda: [silero.frames(channel) for channel in sound])
    return {
        "minutes": minutes,
        "cpu_s": round(own.cpu_s, 2),
        "silero_cpu_s": round(peer_s, 2),
        "times_faster": round(peer_s / own.cpu_s, 2),
        "peak_mb": round(own.peak_mb),
        "target_met": own.peak_mb < 300,
    }
