"""Gather the detector's training sound, leaving out what the benchmarks hold out.

Prompts come from Debian's asterisk-core-sounds-{it,ru}-wav. Other languages' are share-alike.
"""

import itertools
import shutil
from pathlib import Path

import numpy as np

from floorcast.corpora.scenes.voices import load_mono
from floorcast.errors import FloorcastError
from floorcast.formats.media import write_sound
from floorcast.formats.tables import read_table, write_table
from floorcast.frontend.resample import RATE
from floorcast.voice.train.synthesis.held_out import is_held_out_noise, is_held_out_voice
from floorcast.voice.train.synthesis.music import compose

ASTERISK = Path("/usr/share/asterisk")
PROMPT_MINUTES = {"it": 25, "ru": 25}
SPOKEN_CLIPS, MUSIC_PIECES = 1100, 60
NOT_SPEECH = ("silence", "beep", "tone", "tt-monkeys")


def _pack(path: Path, clips: list[np.ndarray], bit_rate: int) -> list[float]:
    """Join clips into one Opus file, and return where each starts and the last ends."""
    padded = [np.pad(clip, (RATE // 10, RATE // 5)) for clip in clips]
    sound = np.concatenate(padded)[None]
    write_sound(path, sound, RATE, "libopus", b=str(bit_rate), compression_level="1")
    return (np.cumsum([0, *map(len, padded)]) / RATE).tolist()


def collect(data: Path, spoken: Path, out: Path) -> None:
    for name in ("voices", "noise", "music"):
        (out / name).mkdir(parents=True, exist_ok=True)
    lines: list[tuple[object, ...]] = []
    table = read_table(data / "voices/index.csv", ["file", "start_s", "end_s"])
    for file, start, end in zip(*map(table.text, ["file", "start_s", "end_s"]), strict=True):
        if not is_held_out_voice(Path(file).stem):
            shutil.copyfile(data / "voices" / file, out / "voices" / file)
            lines.append((file, start, end, "whole"))
    for folder in sorted(spoken.iterdir()):
        files = sorted(folder.glob("[!.]*.opus"))[:SPOKEN_CLIPS]
        bounds = _pack(out / f"voices/{folder.name}.opus", list(map(load_mono, files)), 15_000)
        for file, start, end in zip(files, bounds, bounds[1:], strict=False):
            lines.append((f"{folder.name}.opus", start, end, file.stem.partition("-")[2]))
    for language, minutes in PROMPT_MINUTES.items():
        files = sorted(ASTERISK.glob(f"sounds/{language}_*_*/**/*.wav"))
        if not files:
            raise FloorcastError(f"install Debian's asterisk-core-sounds-{language}-wav")
        files = [file for file in files if not any(word in str(file) for word in NOT_SPEECH)]
        clips = [load_mono(files[i]) for i in np.random.default_rng(0).permutation(len(files))]
        clips = clips[: np.searchsorted(np.cumsum(list(map(len, clips))), minutes * 60 * RATE)]
        bounds = _pack(out / f"voices/prompts-{language}.opus", clips, 12_000)
        for start, end in itertools.pairwise(bounds):
            lines.append((f"prompts-{language}.opus", start, end, "unknown"))
    write_table(out / "voices/index.csv", ["file", "start_s", "end_s", "ending"], lines)

    table = read_table(data / "noise/index.csv", ["file", "start_s", "end_s", "clip"])
    sounds = {file: load_mono(data / "noise" / file) for file in set(table.text("file"))}
    for file, start, end, clip in zip(*map(table.text, list(table.columns)[:4]), strict=True):
        if not is_held_out_noise(clip):
            sound = sounds[file][int(float(start) * RATE) : int(float(end) * RATE)]
            write_sound(out / f"noise/{clip}.opus", sound[None], RATE, "libopus", b="24000")
    for seed in range(MUSIC_PIECES):
        _pack(out / f"music/{seed}.opus", [compose(np.random.default_rng(seed))], 16_000)
