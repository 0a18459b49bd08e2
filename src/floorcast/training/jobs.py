"""Do independent jobs in this process, in several, or on a Ray cluster."""

import contextlib
import dataclasses
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import Any

from floorcast import plugins
from floorcast.errors import FloorcastError

Work = Callable[..., Any]
Calls = Sequence[tuple[Any, ...]]
Map = Callable[[Work, Calls], Iterator[Any]]


@dataclasses.dataclass(frozen=True)
class Workers:
    jobs: int = 1
    ray: str | None = None  # a cluster's address; it must share this file system
    device: str | None = None

    def map(self, work: Work, calls: Calls) -> Iterator[Any]:
        """Results as they finish. `work` may be retried, so it must write atomically."""
        if calls:
            with dataclasses.replace(self, jobs=min(self.jobs, len(calls))).started() as each:
                yield from each(work, calls)

    @contextlib.contextmanager
    def started(self) -> Iterator[Map]:
        """Gives a `map` whose workers last from call to call, and so keep what they have loaded."""
        with self._pool() as each:
            yield lambda work, calls: each(partial(plugins.call_with, plugins.files(), work), calls)

    def _pool(self) -> contextlib.AbstractContextManager[Map]:
        if self.ray:
            from floorcast.training.ray_workers import on_ray

            return on_ray(self.ray, gpu=self.device != "cpu")
        if self.jobs > 1:
            return _in_processes(self.jobs)
        return contextlib.nullcontext(lambda work, calls: (work(*call) for call in calls))


@contextlib.contextmanager
def _in_processes(count: int) -> Iterator[Map]:
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _end_with_parent)

    def each(work: Work, calls: Calls) -> Iterator[Any]:
        for future in as_completed([pool.submit(work, *call) for call in calls]):
            yield future.result()

    try:
        yield each
    except BrokenProcessPool:
        raise FloorcastError("a worker was killed; the same command resumes") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _end_with_parent() -> None:
    """A worker that outlived a killed command would hold locks against the next one."""

    def watch() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
