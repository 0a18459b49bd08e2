"""A folder of made-up calls, and what commands leave on disk."""

import re
from pathlib import Path

import numpy as np

from floorcast.formats.files import file_digest, write_text
from floorcast.formats.media import write_sound
from floorcast.formats.transcripts import write_rttm
from floorcast.timeline.rows import Span

# These hold times, paths or devices, which differ between equal runs.
VARYING = re.compile(r"\.lock|\.partial-|(done|run|provenance)\.json|report\.html")


def write_calls(folder: Path, count: int, seconds: int, rate: int = 8000) -> Path:
    """Each has an RTTM, a CTM and, unless `rate` is 0, noise for its sound."""
    for index in range(count):
        rng = np.random.default_rng(index)
        starts = np.cumsum(rng.integers(400, 3000, seconds))
        spans = [
            Span(
                f"ch{rng.integers(2)}",
                start,
                min(start + int(rng.integers(300, 2500)), seconds * 1000),
            )
            for start in starts[starts < seconds * 1000].tolist()
        ]
        name = f"call{index}"
        write_rttm(folder / f"{name}.rttm", name, spans)
        words = (f"{name} {span.speaker} {span.start_ms / 1000} 0.3 so\n" for span in spans)
        write_text(folder / f"{name}.ctm", "".join(words))
        if rate:
            sound = 0.05 * rng.standard_normal((2, seconds * rate), np.float32)
            write_sound(folder / f"{name}.wav", sound, rate, "pcm_s16le")
    return folder


def results(folder: Path) -> dict[str, str]:
    """A hash of each finished file."""
    files = {str(file.relative_to(folder)): file for file in folder.rglob("*") if file.is_file()}
    return {name: file_digest(file) for name, file in files.items() if not VARYING.search(name)}
