"""Decode in a thread while the caller computes."""

import collections
import itertools
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

T = TypeVar("T")


class ReadAhead(Generic[T]):
    """Starts at once, and stays up to `depth` items ahead. An error comes where its item would."""

    def __init__(self, items: Iterable[T], depth: int) -> None:
        self._items, self._thread = iter(items), ThreadPoolExecutor(1)
        self._ahead = collections.deque(self._thread.submit(self._take) for _ in range(depth))

    def _take(self) -> list[T]:
        return list(itertools.islice(self._items, 1))

    def __iter__(self) -> Iterator[T]:
        while taken := self._ahead.popleft().result():
            self._ahead.append(self._thread.submit(self._take))
            yield taken[0]

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)


def chain_ahead(parts: Iterable[Iterable[T]], at_once: int, depth: int) -> Generator[T, None, None]:
    """The parts' items in order, with `at_once` parts being read at a time."""
    waiting = (ReadAhead(part, depth) for part in parts)
    started = collections.deque(itertools.islice(waiting, at_once))
    try:
        while started:
            yield from started[0]
            started.popleft().close()
            started.extend(itertools.islice(waiting, 1))
    finally:
        for reader in started:
            reader.close()
