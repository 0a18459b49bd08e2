"""Where sound comes from, by the microphone array: `values` [rows, 4, width], and `loudness`."""

from typing import Any

from floorcast.errors import FloorcastError
from floorcast.features._base import BaseExtractor
from floorcast.frontend.media_rows import MediaRows
from floorcast.store.arrays import Arrays
from floorcast.studies.visible_speakers.voice_cues import direction, loudness


class Extractor(BaseExtractor):
    hears = "array"

    def step(self, media: MediaRows, state: dict[str, Any]) -> Arrays:
        if len(media.sound) < 2:
            raise FloorcastError("direction needs a microphone array; this sound has one channel")
        return {"values": direction(media.sound), "loudness": loudness(media.sound, state)}
