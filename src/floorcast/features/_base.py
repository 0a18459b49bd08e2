"""What an extractor is."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, Literal

from floorcast.corpora.playback import Hearing, play
from floorcast.corpora.recording import Recording
from floorcast.frontend.media_rows import MediaRows
from floorcast.settings import Settings
from floorcast.store.arrays import Arrays
from floorcast.store.store import Store


class BaseExtractor:
    """Turns rows of media into [rows, ...] arrays, causally.

    `extract` and a live stream both call `step`, so a model that reads this feature can be
    exported. An extractor that needs more than media overrides `extract` and has no `step`.
    A boolean array named `valid` marks the rows that have a value.
    """

    # Every option is hashed into the feature's key, except those with `Field(exclude=True)`.
    Options: ClassVar[type[Settings]] = Settings
    stored_as: ClassVar[str | None] = None  # its name in a store, if that is not its kind
    hears: Hearing = "nothing"
    sees = False
    oracle = False
    origin: Literal["extracted", "imported"] = "extracted"
    block_rows = 50
    shown: tuple[str, ...] = ()  # small arrays that a forecast carries along in its `extras`

    def __init__(self, options: Any, device: str | None = None) -> None:
        self.options = options

    def identity(self, store: Store) -> dict[str, Any]:
        """What else decides the values, such as a hash of weights. May refuse the store."""
        return {}

    def new_state(self) -> Any:
        """What one stretch or stream carries from step to step."""
        return {}

    def step(self, media: MediaRows, state: Any) -> Arrays:
        """Any number of rows; how they are cut into steps must not change the result."""
        raise NotImplementedError

    def extract(self, store: Store, recording: Recording) -> Iterator[Arrays]:
        for stretch in recording.stretches:
            state = self.new_state()
            for media in play(recording, stretch, self.hears, self.sees, self.block_rows):
                yield self.step(media, state)

    def export(self, folder: Path) -> dict[str, Any]:
        """The options with which an exported model rebuilds this extractor.

        Files that it needs go into `folder`, and are named as "{folder}/FILE".
        """
        return self.options.model_dump(mode="json")
