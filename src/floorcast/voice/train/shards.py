"""An epoch whose examples are costly to make, so each loader makes only those that it serves."""

import functools
from collections.abc import Callable

from floorcast.store.arrays import Arrays
from floorcast.training.batches import WindowBatches


class ShardedBatches:
    """The shards take turns. One that runs out before the others starts again."""

    def __init__(self, make: Callable[[int], WindowBatches], shards: int, length: int) -> None:
        self._shard, self._shards, self._length = functools.cache(make), shards, length

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> Arrays:
        turn, shard = divmod(index, self._shards)
        batches = self._shard(shard)
        return batches[turn % len(batches)]
