"""A real Ray cluster of two one-core nodes on loopback, which reports nothing to anyone."""

import contextlib
import os
import secrets
import signal
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this keeps Ray on loopback
}


@contextlib.contextmanager
def local_cluster(gpus: int = 0) -> Iterator[str]:
    """Gives its address. Each node claims `gpus` GPUs, which need not exist."""
    token = secrets.token_hex()  # else Ray would leave one in the user's home
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        mock.patch.dict(os.environ, ENVIRONMENT, RAY_TMPDIR=scratch, RAY_AUTH_TOKEN=token),
    ):
        from ray._private.node import Node
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        try:
            # The dashboard's process asks cloud metadata addresses even with reporting off.
            with mock.patch.object(Node, "start_api_server"):
                for _ in range(2):
                    cluster.add_node(
                        num_cpus=1,
                        num_gpus=gpus,
                        node_ip_address="127.0.0.1",
                        include_dashboard=False,
                    )
            yield cluster.address
        finally:
            cluster.shutdown()


def kill_worker_in(folder: Path) -> bool:
    """Kill a Ray worker that has a file open under `folder`, if there is one now."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cmdline").read_bytes().startswith(b"ray::") and any(
                file.readlink().is_relative_to(folder) for file in (process / "fd").iterdir()
            ):
                os.kill(int(process.name), signal.SIGKILL)
                return True
    return False
