"""One conversation and its forecast, as a page that plays."""

import base64
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from floorcast.report.embedding import MAX_HOURS, base64_chunks, encode_media
from floorcast.report.shell import write_page
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import ROW_S, Labels, Word
from floorcast.timeline.windows import KINDS, find_windows


def write_forecast_page(
    path: Path,
    forecast: Forecast,
    *,
    title: str,
    media: Path | None = None,
    camera: tuple[int, int] | None = None,
    words: Sequence[Word] = (),
    wearer: Collection[str] = (),
    note: str = "",
) -> None:
    """The page holds no sound, picture or word from after the forecast's last row.

    `wearer` names the speakers or channels that are the wearer.
    """
    duration_s = float(forecast.time_s[-1]) if len(forecast) else 0.0
    if media and duration_s > MAX_HOURS * 3600:
        media, note = None, f"{note} Sound longer than {MAX_HOURS} hours is left out."
    data = {
        "rows": len(forecast),
        "firstCutoff": float(forecast.time_s[0]) if len(forecast) else ROW_S,
        "perceived": bool(np.isfinite(forecast.now).any()),
        "wearer": ", ".join(sorted(wearer)),
        "now": _packed(_percent(forecast.now)),
        "probs": _packed(_percent(forecast.probs)),
        "scores": _scores(forecast),
        "faces": _faces(forecast),
        "words": [
            [word.start_ms / 1000, word.end_ms / 1000, word.speaker in wearer, word.text]
            for word in sorted(words, key=lambda word: word.start_ms)
            if word.end_ms <= round(duration_s * 1000)
        ],
    }
    with tempfile.TemporaryFile() as file:
        media_type = (
            encode_media(file, media, duration_s, camera) if media and len(forecast) else ""
        )
        write_page(
            path,
            "forecast.html",
            title=title,
            note=note,
            data=data,
            media_type=media_type,
            media=base64_chunks(file),
        )


def _percent(fractions: np.ndarray) -> np.ndarray:
    """As the page shows them: the table's six digits, with a half rounded up."""
    return np.floor(np.round(100 * fractions.astype(float), 4) + 0.5).clip(0, 100)


def _packed(levels: np.ndarray) -> str:
    """Whole numbers from 0 to 255, a byte each."""
    return base64.b64encode(np.nan_to_num(levels).astype(np.uint8).tobytes()).decode()


def _scores(forecast: Forecast) -> dict[str, dict[str, str]]:
    """`enter` and `yield`, and the rows at which the perceived activity has their window open."""
    labels = Labels.unbroken(*(forecast.now > 0.5).T)
    scores = {}
    for kind, values in zip(KINDS, (forecast.enter, forecast.yield_), strict=True):
        if values is not None and np.isfinite(values).any():
            is_open = np.zeros(len(forecast))
            is_open[find_windows(labels, kind).rows()[0]] = 1
            scores[kind] = {"values": _packed(_percent(values)), "open": _packed(is_open)}
    return scores


def _faces(forecast: Forecast) -> dict[str, Any] | None:
    """Five values for each slot: its box, which is empty if no face is visible, and `speaking`."""
    for feature in (name.partition(".")[0] for name in forecast.extras):
        names = [f"{feature}.{array}" for array in ("boxes", "speaking", "visible")]
        if forecast.extras.keys() >= set(names):
            boxes, speaking, visible = (forecast.extras[name] for name in names)
            levels = np.dstack([np.rint(255 * boxes.clip(0, 1)), _percent(speaking)])
            values = levels * (visible > 0)[..., None]
            return {"slots": speaking.shape[1], "values": _packed(values)}
    return None
