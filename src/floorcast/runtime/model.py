"""A loaded model."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from floorcast.frontend.activity import Wearer
from floorcast.runtime.conversation import Conversation, open_conversation
from floorcast.runtime.engine import Engine
from floorcast.runtime.inlets import Sound
from floorcast.runtime.manifest import BUNDLED
from floorcast.runtime.offline import forecast_file
from floorcast.runtime.stream import Stream, push_together
from floorcast.timeline.forecast import Forecast


class Model:
    """Read-only: any number of threads and streams may share one."""

    def __init__(self, folder: str | Path | None = None, *, threads: int = 1) -> None:
        self.folder = BUNDLED if folder is None else Path(folder)
        self._engine = Engine(self.folder, threads)

    @property
    def first_person(self) -> bool:
        """It finds the wearer in first-person media, and is not told who that is."""
        return self._engine.first_person

    @property
    def thresholds(self) -> dict[str, Any]:
        """For `enter` and `yield`, as fitted on its run's calibration split."""
        return self._engine.manifest.thresholds

    @property
    def policy_settings(self) -> dict[str, Any]:
        """Those that `floorcast tune` chose for it."""
        return self._engine.manifest.policy

    def open(
        self,
        source: str | Path,
        wearer: Wearer = None,
        words: str | Path | None = None,
        *,
        mode: str | None = None,
        duration: float | None = None,
        recording: str | None = None,
    ) -> Conversation:
        """Check `predict`'s arguments, and settle the wearer and the mode."""
        ctm = None if words is None else Path(words)
        opened = open_conversation(
            Path(source), wearer, ctm, mode, duration, recording, self.first_person
        )
        return dataclasses.replace(opened, camera=self._engine.manifest.camera)

    def predict(
        self,
        source: str | Path | Conversation,
        wearer: Wearer = None,
        words: str | Path | None = None,
        *,
        mode: str | None = None,
        duration: float | None = None,
        recording: str | None = None,
    ) -> Forecast:
        """Forecast sound, video or an RTTM, with a CTM's `words` if given.

        `wearer` is a channel from 0, speaker names, or "none" for a wearer who only listens.
        """
        if not isinstance(source, Conversation):
            source = self.open(
                source, wearer, words, mode=mode, duration=duration, recording=recording
            )
        return forecast_file(self._engine, source)

    def stream(
        self,
        sample_rate: int = 16_000,
        *,
        wearer_rate: int | None = None,
        mode: str = "pair",
        channels: int = 1,
        encoding: str = "s16",
        wearer_encoding: str | None = None,
    ) -> Stream:
        """A new conversation. `others` comes as [samples, channels], or as interleaved bytes.

        `encoding` is that of bytes: s16, f32, mulaw or alaw. The wearer's is the same unless given.
        """
        self._engine.warm_up()
        return Stream(
            self._engine, sample_rate, wearer_rate, mode, channels, encoding, wearer_encoding
        )

    def push(
        self,
        streams: Sequence[Stream],
        others: Sequence[Sound],
        wearer: Sequence[Sound | bool | None] | None = None,
    ) -> list[Forecast]:
        """`Stream.push` for many streams at once, at less cost. If it raises, none has moved."""
        own = [None] * len(streams) if wearer is None else wearer
        return push_together(self._engine, streams, others, own)
