"""What a live stream costs, beside Silero VAD and Smart Turn; in a batch; and after ten hours."""

import gc
import itertools
import os
import time
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import floorcast
from benchmarks._common import Size, cpu_seconds, data
from benchmarks._pipecat_default import chunks, detect_speech
from floorcast.frontend.media_rows import load_sound
from floorcast.frontend.resample import RATE, ROW_SAMPLES
from floorcast.runtime.model import Model
from floorcast.runtime.policy import Policy
from floorcast.timeline.rows import ROW_S, TICKS
from floorcast.voice.peers import SmartTurn
from floorcast.voice.train.synthesis.silero import Silero

STREAMS = 500
Chunks = list[tuple[bytes, bytes]]  # others and the wearer


def _paired(sound: np.ndarray, samples: int) -> Chunks:
    return list(zip(*(chunks(channel, samples) for channel in sound), strict=True))


def _play(model: Model, call: Chunks) -> None:
    stream, policy = model.stream(), Policy()
    for others, wearer in call:
        policy.decide(stream.push(others, wearer))
        policy.decide_now(stream)


def _row_times_s(model: Model, call: Chunks) -> list[float]:
    """A pass of its own: on a busy machine, reading the CPU clock invites a context switch."""
    stream, policy, times_s = model.stream(), Policy(), []
    for index, (others, wearer) in enumerate(call, 1):
        if index % TICKS:
            stream.push(others, wearer)
        else:
            start = time.thread_time()
            policy.decide(stream.push(others, wearer))
            times_s.append(time.thread_time() - start)
    return times_s


def _beside_peers(model: Model, calls: list[np.ndarray]) -> dict[str, float]:
    """The peers' bare models are timed, without Pipecat's threads and loudness meter."""
    silero, smart_turn = Silero(), SmartTurn()
    own_s = peers_s = 0.0
    rows_s: list[float] = []
    turns_s = []
    for sound in calls:
        call = _paired(sound, RATE // 50)
        rows_s += _row_times_s(model, call)
        own_s += cpu_seconds(partial(_play, model, call))
        peers_s += cpu_seconds(partial(silero.frames, sound[0]))
        for speech in detect_speech(sound[0]):
            turn = speech.turn(sound[0], speech.start_s)
            turns_s.append(cpu_seconds(partial(smart_turn.complete, turn)))
    seconds, peers_s = sum(sound.shape[1] for sound in calls) / RATE, peers_s + sum(turns_s)
    return {
        "sound_s": seconds,
        "ms_per_s": 1000 * own_s / seconds,
        "peers_ms_per_s": 1000 * peers_s / seconds,
        "cpu_ratio": own_s / peers_s,
        "smart_turn_calls": len(turns_s),
        "longest_push_ms": 1000 * max(rows_s),
        "smart_turn_ms": 1000 * np.median(turns_s),
        "row_ratio": max(rows_s) / np.median(turns_s),
    }


def _batched(model: Model, rows: Chunks, steps: int) -> dict[str, float]:
    def step(row: int) -> None:
        others, wearer = zip(
            *(rows[(row + 7 * i) % len(rows)] for i in range(STREAMS)), strict=True
        )
        for policy, forecast in zip(policies, model.push(streams, others, wearer), strict=True):
            policy.decide(forecast)

    tracemalloc.start()
    streams, policies = [model.stream() for _ in range(STREAMS)], [Policy() for _ in range(STREAMS)]
    step(0)
    for stream in streams:  # a stream holds the most just before a cutoff
        stream.push(rows[0][0][:-2], rows[0][1][:-2])
    state_kb = tracemalloc.get_traced_memory()[0] / STREAMS / 1000
    tracemalloc.stop()
    for stream in streams:
        stream.push(rows[0][0][-2:], rows[0][1][-2:])
    step_s = np.median([cpu_seconds(partial(step, row)) for row in range(1, steps)])
    return {"streams_per_core": STREAMS * ROW_S / step_s, "state_kb": state_kb}


def _long_stream(model: Model, rows: Chunks, hours: float) -> dict[str, float]:
    """Cost is measured in turns with a stream that is ten minutes old, under the same load."""

    def start() -> Iterator[object]:
        stream, policy = model.stream(), Policy()
        for row, (others, wearer) in enumerate(itertools.cycle(rows)):
            if row % 3 == 0:
                stream.push_words("yes")
            yield policy.decide(stream.push(others, wearer))

    def run(stream: Iterator[object], count: int) -> None:
        next(itertools.islice(stream, count - 1, None))

    def memory() -> tuple[int, float]:
        gc.collect()
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        return len(gc.get_objects()), pages * os.sysconf("SC_PAGE_SIZE") / 1e6

    young, old, ten_minutes = start(), start(), round(600 / ROW_S)
    run(young, ten_minutes)
    run(old, ten_minutes)
    objects, early_mb = memory()
    run(old, round(hours * 3600 / ROW_S) - ten_minutes)
    late_objects, late_mb = memory()
    costs_s = [[cpu_seconds(partial(run, s, 20)) for s in (young, old)] for _ in range(50)]
    early_ms, late_ms = np.median(costs_s, axis=0) * 1000 / 20
    return {
        "long_stream_hours": hours,
        "memory_growth_mb": late_mb - early_mb,
        "object_growth": late_objects - objects,
        "early_row_ms": early_ms,
        "late_row_ms": late_ms,
    }


def main(size: Size) -> dict[str, Any]:
    model = floorcast.load(threads=1)
    calls = [load_sound(path) for path in sorted(data("recordings/calls").glob("*.flac"))]
    rows = _paired(np.concatenate(calls, axis=1), ROW_SAMPLES)
    figures = (
        _beside_peers(model, calls + [sound[::-1] for sound in calls])
        | _batched(model, rows, 6 if size.quick else 26)
        | _long_stream(model, rows, 0.5 if size.quick else 10)
    )
    met = (
        figures["cpu_ratio"] <= 1
        and figures["row_ratio"] <= 0.5
        and figures["memory_growth_mb"] < 1
        and figures["late_row_ms"] < 1.1 * figures["early_row_ms"]
    )
    return {name: round(float(value), 3) for name, value in figures.items()} | {"target_met": met}
