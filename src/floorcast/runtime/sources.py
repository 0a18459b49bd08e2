"""Sound as it happens, in blocks of [channels, samples]: a microphone, a pipe or a file."""

import io
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from floorcast.errors import FloorcastError
from floorcast.formats.media import read_sound
from floorcast.runtime.encodings import HEAD_BYTES, is_sound_file, may_be_sound_file
from floorcast.runtime.inlets import as_samples

BLOCKS_PER_S = 50


def from_microphone(device: str | None, rate: int, channels: int) -> Iterator[np.ndarray]:
    """`device` is a number or part of a name."""
    import sounddevice

    chosen = int(device) if device and device.isdecimal() else device
    try:
        with sounddevice.InputStream(rate, device=chosen, channels=channels) as microphone:
            while True:
                yield microphone.read(rate // BLOCKS_PER_S)[0].T
    except (sounddevice.PortAudioError, ValueError) as error:
        hint = "`python -m sounddevice` lists the devices"
        raise FloorcastError(f"cannot record from the microphone: {error}; {hint}") from None


def from_pipe(pipe: io.BufferedIOBase, encoding: str, channels: int) -> Iterator[np.ndarray]:
    """Raw interleaved samples."""
    data = pipe.read(8)
    if not data:
        raise FloorcastError("no sound came on standard input")
    if may_be_sound_file(data):
        data += pipe.read(HEAD_BYTES)
    if is_sound_file(data):
        raise FloorcastError("standard input is a sound file; give its path, or raw samples")
    odd_bytes: bytes | None = b""
    while data:
        samples, odd_bytes = as_samples(data, encoding, channels, odd_bytes, "standard input")
        yield samples
        data = pipe.read1(1 << 16)


def from_file(path: Path, rate: int) -> Iterator[np.ndarray]:
    """Each block comes when it would have finished playing."""
    due, size = time.monotonic(), rate // BLOCKS_PER_S
    for decoded in read_sound(path):
        for start in range(0, decoded.shape[1], size):
            block = decoded[:, start : start + size]
            due += block.shape[1] / rate
            time.sleep(max(0, due - time.monotonic()))
            yield block
