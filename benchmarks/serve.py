"""How many real-time calls one core holds, beside the same server with Silero and Smart Turn.

Clients on loopback send 20-ms frames of two-channel mu-law at 8 kHz. A number of calls is held if
99% of the decisions come within 50 ms of the frame that completes their row.
"""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import aiohttp
import numpy as np

from benchmarks._common import Size, data
from floorcast.formats.media import read_sound
from floorcast.runtime.inlets import as_samples

FRAME_S, FRAME_BYTES, WITHIN_S = 0.02, 320, 0.05
QUERY = "v1/stream?sample_rate=8000&channels=2&encoding=mulaw"
SERVERS = {
    "floorcast": ["floorcast", "serve", "--port", "0"],
    "peers": ["benchmarks._peer_server"],
}


@contextlib.contextmanager
def started(name: str) -> Iterator[tuple[str, int]]:
    """On a core of its own."""
    cores = sorted(os.sched_getaffinity(0))
    server = subprocess.Popen(
        [sys.executable, "-m", *SERVERS[name]], stdout=subprocess.PIPE, text=True
    )
    try:
        os.sched_setaffinity(server.pid, cores[:1])
        os.sched_setaffinity(0, cores[1:] or cores)
        assert server.stdout
        yield server.stdout.readline().split()[-1] + QUERY, server.pid
    finally:
        os.sched_setaffinity(0, cores)
        server.terminate()
        server.wait()


def mu_law() -> bytes:
    """The real calls, end to end."""
    paths = sorted(data("recordings/calls").glob("*.flac"))
    sound = np.concatenate([block for path in paths for block in read_sound(path)], axis=1)
    levels = as_samples(bytes(range(256)), "mulaw", 1, b"", "levels")[0][0]
    order = np.argsort(levels).astype(np.uint8)
    return order[np.searchsorted(levels[order], sound.T).clip(max=255)].tobytes()


async def delays_s(address: str, sound: bytes, calls: int, seconds: int) -> list[float]:
    """A frame counts from when it was due, so a slow client flatters no server."""
    found: list[float] = []
    frames, rng = round(seconds / FRAME_S), np.random.default_rng(calls)

    async def call(client: aiohttp.ClientSession, began_s: float, first: int) -> None:
        async def listen() -> None:
            async for message in socket:
                if "others_now" in (row := json.loads(message.data)):
                    found.append(time.monotonic() - began_s - row["time_s"])

        async with client.ws_connect(address) as socket:
            listening = asyncio.create_task(listen())
            for frame in range(frames):
                await asyncio.sleep(began_s + (frame + 1) * FRAME_S - time.monotonic())
                await socket.send_bytes(sound[(first + frame) * FRAME_BYTES :][:FRAME_BYTES])
            await socket.send_json({"end": True})
            await listening

    sound, start_s = memoryview(sound), time.monotonic() + 0.5  # type: ignore[assignment]
    firsts = rng.integers(len(sound) // FRAME_BYTES - frames, size=calls)
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as client:
        await asyncio.gather(*(call(client, start_s + rng.random(), first) for first in firsts))
    return found


def calls_held(address: str, sound: bytes, seconds: int) -> dict[str, Any]:
    asyncio.run(delays_s(address, sound, 4, 1))  # a warm-up
    held, failed, tried = 0, 129, {}
    while failed - held > max(1, held // 8):
        calls = max(held + 1, round((max(held, 1) * failed) ** 0.5))
        late_s = np.percentile(asyncio.run(delays_s(address, sound, calls, seconds)), 99)
        held, failed = (calls, failed) if late_s <= WITHIN_S else (held, calls)
        tried[calls] = round(1000 * late_s)
    return {"calls": held, "p99_ms": dict(sorted(tried.items()))}


async def come_and_go(address: str, sound: bytes, count: int) -> None:
    async def visit(client: aiohttp.ClientSession) -> None:
        async with client.ws_connect(address) as socket:
            await socket.send_bytes(sound[: 10 * FRAME_BYTES])
            await socket.receive()

    async with aiohttp.ClientSession() as client:
        for _ in range(count // 50):
            await asyncio.gather(*(visit(client) for _ in range(50)))


def main(size: Size) -> dict[str, Any]:
    sound, figures, memory_mb = mu_law(), {}, []
    for name in SERVERS:
        with started(name) as (address, _):
            figures[name] = calls_held(address, sound, 2 if size.quick else 12)
    with started("floorcast") as (address, pid):
        for count in (50, 500) if size.quick else (1000, 10_000):
            asyncio.run(come_and_go(address, sound, count))
            pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
            memory_mb.append(round(pages * os.sysconf("SC_PAGE_SIZE") / 1e6, 1))
    ahead = figures["floorcast"]["calls"] >= 2 * max(1, figures["peers"]["calls"])
    return figures | {
        "memory_mb": memory_mb,
        "target_met": ahead and memory_mb[1] - memory_mb[0] < 5,
    }
