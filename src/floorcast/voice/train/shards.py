"""An epoch whose examples are costly to make and hold, so each loader keeps one shard at a time."""

import functools
import math
from collections.abc import Callable

from floorcast.store.arrays import Arrays
from floorcast.training.batches import WindowBatches


class ShardedBatches:
    """As many shards as there are loaders take turns. One that runs out early starts again."""

    def __init__(
        self, make: Callable[[int], WindowBatches], shards: int, length: int, loaders: int
    ) -> None:
        self._shard, self._length = functools.lru_cache(1)(make), length
        self._together = math.gcd(shards, max(1, loaders))
        self._span = -(-length * self._together // shards)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> Arrays:
        batches = self._shard(index // self._span * self._together + index % self._together)
        return batches[index % self._span // self._together % len(batches)]
