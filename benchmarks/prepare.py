"""Time and memory of `prepare easycom` on 323 clips of rendered annotations.

The media have EasyCom's sizes but are blank: one video and one WAV file, linked under every
name. `prepare` reads their headers and a sample of their bytes, as it would the real ones.
"""

import itertools
import tempfile
import wave
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks._common import CACHE, Cost, Size, measure_command
from floorcast.corpora.render import Options, render
from floorcast.corpora.render.encoding import write_video
from floorcast.formats.files import atomic
from floorcast.studies.easycom.clips import ARRAY_CHANNELS, FOLDERS, TRANSCRIPTS
from floorcast.studies.easycom.sessions import FRAMES_PER_S, SESSIONS, SYNTHETIC

RATE, WIDTH, HEIGHT = 48_000, 2160, 1080
MOST_SECONDS, MOST_GROWTH_MB = 30, 10


def main(size: Size) -> dict[str, Any]:
    folder = CACHE / ("prepare-quick" if size.quick else "prepare")
    if not folder.is_dir():
        with atomic(folder) as draft:
            _make_corpora(draft, size.quick)
    whole, short, long = (_prepare(folder / name) for name in ("annotated", "short", "long"))
    growth = long.peak_mb - short.peak_mb
    return {
        "clips": len(list(folder.glob(f"annotated/Main/{TRANSCRIPTS}/*/*"))),
        "annotations_mb": round(_annotation_bytes(folder / "annotated/Main") / 1e6),
        "cpu_s": round(whole.cpu_s, 1),
        "peak_mb": round(whole.peak_mb),
        "peak_mb_5_s_media": round(short.peak_mb),
        "peak_mb_60_s_media": round(long.peak_mb),
        "target_met": whole.cpu_s < MOST_SECONDS and growth < MOST_GROWTH_MB,
    }


def _prepare(corpus: Path) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        return measure_command("prepare", "easycom", corpus, "-o", Path(folder) / "store")


def _annotation_bytes(root: Path) -> int:
    read = (name for name, ending in FOLDERS.values() if ending == ".json")
    return sum(path.stat().st_size for name in read for path in root.glob(f"{name}/*/*"))


def _make_corpora(folder: Path, quick: bool) -> None:
    """`short` and `long` have empty annotations, so that only their media differ."""
    lengths = {s.number: 60.0 if quick else 60.0 * len(s.minutes) for s in SESSIONS}
    root = render(folder / "annotated", Options(lengths=lengths, height=HEIGHT, media=False))
    clips = [Path(*path.parts[-2:]) for path in root.glob(f"Main/{TRANSCRIPTS}/*/*")]
    for name, seconds in [("annotated", 60), ("short", 5), ("long", 60)]:
        main, media = folder / name / "Main", _blank_media(folder, seconds)
        for clip, (kind, ending) in itertools.product(clips, FOLDERS.values()):
            path = main / kind / clip.with_suffix(ending)
            path.parent.mkdir(parents=True, exist_ok=True)
            if ending in media:
                path.hardlink_to(media[ending])
            elif not path.exists():
                path.write_text("[]")
        (main / SYNTHETIC).touch()


def _blank_media(folder: Path, seconds: int) -> dict[str, Path]:
    video, array = folder / f"{seconds}.mp4", folder / f"{seconds}.wav"
    if not video.exists():
        frames = itertools.repeat(np.zeros((HEIGHT, WIDTH, 3), np.uint8), seconds * FRAMES_PER_S)
        write_video(video, frames, (WIDTH, HEIGHT), np.zeros((2, seconds * RATE), "f"), RATE)
        with wave.open(str(array), "wb") as file:
            file.setparams((ARRAY_CHANNELS, 4, RATE, 0, "NONE", ""))
            file.writeframes(bytes(seconds * RATE * ARRAY_CHANNELS * 4))
    return {".mp4": video, ".wav": array}
