"""Jobs on a Ray cluster.

The workers are actors. Ray ends a GPU task's process with the task, and its loaded model with it.
"""

import contextlib
import logging
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import ray

from floorcast.errors import FloorcastError

Work = Callable[..., Any]
Calls = Sequence[tuple[Any, ...]]

RETRIES = 5
SPARE_WORKERS = 32  # asked for beyond the cluster's size, so that one that can grow does


class _Worker:
    def enter(self) -> None:
        """Returns once the cluster has found room for this worker."""

    def call(self, folder: str, work: Work, call: tuple[Any, ...]) -> Any:
        os.chdir(folder)  # settings may hold relative paths
        return work(*call)


class _Pool:
    """Ray's own `ActorPool` would hand jobs to actors that have no room yet, and wait for ever."""

    def __init__(self, gpu: bool) -> None:
        resources = ray.cluster_resources()
        gpu = gpu and "GPU" in resources
        self.most = int(resources.get("GPU" if gpu else "CPU", 0)) + SPARE_WORKERS
        self.worker: Any = ray.remote(
            num_cpus=1, num_gpus=int(gpu), max_restarts=-1, max_task_retries=RETRIES
        )(_Worker)
        self.kept: list[Any] = []

    def map(self, work: Work, calls: Calls) -> Iterator[Any]:
        waiting = deque(calls)
        busy: dict[Any, Any] = {}
        new = min(len(calls), self.most) - len(self.kept)
        workers = [*self.kept, *(self.worker.remote() for _ in range(new))]
        starting = {worker.enter.remote(): worker for worker in workers}
        while waiting or busy:
            (done,), _ = ray.wait([*busy, *starting])
            result, was_busy = ray.get(done), done in busy
            worker = busy.pop(done) if was_busy else starting.pop(done)
            if waiting:
                busy[worker.call.remote(os.getcwd(), work, waiting.popleft())] = worker
            elif busy:
                ray.kill(worker)  # a job whose node has died may need its room
            else:
                self.kept = [worker]
            while starting and not waiting:
                ray.kill(starting.popitem()[1])
            if was_busy:
                yield result


@contextlib.contextmanager
def on_ray(address: str, gpu: bool) -> Iterator[Callable[[Work, Calls], Iterator[Any]]]:
    """With `gpu`, each worker takes one if the cluster has any."""
    try:
        ray.init(address, logging_level=logging.ERROR)
    except ConnectionError as error:
        raise FloorcastError(f"cannot join a Ray cluster at {address}: {error}") from None
    try:
        yield _Pool(gpu).map
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    except ray.exceptions.RayError as error:
        raise FloorcastError(f"Ray gave up; the same command resumes: {error}") from None
    finally:
        ray.shutdown()
