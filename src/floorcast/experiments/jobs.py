"""Do independent jobs in this process, in several, or on a Ray cluster."""

import logging
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from typing import Any

from floorcast.errors import FloorcastError

RAY_RETRIES = 5


@dataclass(frozen=True)
class Workers:
    jobs: int = 1
    ray: str | None = None  # a cluster's address; it must share this file system
    device: str | None = None

    def map(self, work: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> Iterator[Any]:
        """Results as they finish. `work` may be retried, so it must write atomically."""
        if self.ray and calls:
            return self._on_ray(work, calls)
        if self.jobs > 1 and len(calls) > 1:
            return self._in_processes(work, calls)
        return (work(*call) for call in calls)

    def _in_processes(
        self, work: Callable[..., Any], calls: Sequence[tuple[Any, ...]]
    ) -> Iterator[Any]:
        context = multiprocessing.get_context("spawn")
        pool = ProcessPoolExecutor(min(self.jobs, len(calls)), context, _end_with_parent)
        try:
            for future in as_completed([pool.submit(work, *call) for call in calls]):
                yield future.result()
        except BrokenProcessPool:
            raise FloorcastError("a worker was killed; the same command resumes") from None
        finally:
            pool.shutdown(cancel_futures=True)

    def _on_ray(self, work: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> Iterator[Any]:
        import ray

        try:
            ray.init(self.ray, logging_level=logging.ERROR)
        except ConnectionError as error:
            raise FloorcastError(f"no Ray cluster answers at {self.ray}: {error}") from None
        try:
            use_gpu = self.device != "cpu" and "GPU" in ray.cluster_resources()
            remote = ray.remote(num_cpus=1, num_gpus=int(use_gpu), max_retries=RAY_RETRIES)(
                _call_in
            )
            waiting = [remote.remote(os.getcwd(), work, call) for call in calls]
            while waiting:
                done, waiting = ray.wait(waiting)
                yield ray.get(done[0])
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except ray.exceptions.RayError as error:
            raise FloorcastError(f"Ray gave up; the same command resumes: {error}") from None
        finally:
            ray.shutdown()


def _call_in(folder: str, work: Callable[..., Any], call: tuple[Any, ...]) -> Any:
    os.chdir(folder)  # settings may hold relative paths
    return work(*call)


def _end_with_parent() -> None:
    """A worker that outlived a killed command would hold locks against the next one."""

    def watch() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
