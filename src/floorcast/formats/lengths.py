"""How long a sound file says that it is, so that one which was cut short can be told.

FFmpeg's duration does not serve alone. For some formats it is a guess from the bit rate, and for
others it is lowered to what the file holds.
"""

import struct
from pathlib import Path
from typing import NamedTuple

import av

STATED_BY_STREAM = {"mov", "aiff", "au", "flac", "nistsphere", "wv", "ape", "tta", "wav", "caf"}
STATED_FOR_ALL_STREAMS = {"matroska", "asf", "flv"}
ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
MP3_LENGTH_TAGS = (b"Xing", b"Info", b"VBRI")
MP3_FRAME_BYTES = 1441  # at most
# Recorders that write to a pipe state a size of about 2 or 4 GiB, or of -1.
UNKNOWN_SIZES = (range(0x7FFF_0000, 0x8001_0000), range(0xFFFF_0000, 1 << 32))


class Chunks(NamedTuple):
    first: int
    header: str  # the name and the size, for `struct`
    alignment: int
    counted: int = 0  # bytes of the header that the size includes


CHUNKS = {
    b"RIFF": Chunks(12, "<4sI", 2),
    b"RIFX": Chunks(12, ">4sI", 2),
    b"riff": Chunks(40, "<4s12xq", 8, 24),  # Wave64
    b"caff": Chunks(8, ">4sq", 1),
}


def format_name(container: av.container.InputContainer) -> str:
    return container.format.name.partition(",")[0]


def stated_end_s(
    path: Path, container: av.container.InputContainer, stream: av.AudioStream, first_byte: int
) -> float | None:
    """None if the file does not say. `first_byte` is where the stream's first packet lies."""
    name, decoder, tick_s = format_name(container), stream.codec_context, stream.time_base or 0
    if name == "asf":
        return _asf_duration_s(path)
    if name in STATED_FOR_ALL_STREAMS:
        return container.duration and container.duration / av.time_base
    if name == "avi":
        return float(stream.frames * tick_s)
    if name in ("wav", "w64", "caf") and decoder.name.startswith("pcm_") and decoder.bit_rate:
        size = _data_bytes(path)
        return size and size * 8 / decoder.bit_rate
    if name in STATED_BY_STREAM or (name == "mp3" and _has_length_tag(path, first_byte)):
        return stream.duration and float(((stream.start_time or 0) + stream.duration) * tick_s)
    return None


def _data_bytes(path: Path) -> int | None:
    with path.open("rb") as file:
        start = file.read(36)
        if start[:4] in (b"RF64", b"BW64"):
            return max(0, int.from_bytes(start[28:], "little", signed=True))
        if not (chunks := CHUNKS.get(start[:4])):
            return None
        position, length = chunks.first, struct.calcsize(chunks.header)
        while file.seek(position) and len(header := file.read(length)) == length:
            name, size = struct.unpack(chunks.header, header)
            if not 0 <= (size := size - chunks.counted) < 1 << 48:
                break
            if name == b"data":
                return None if any(size in sizes for sizes in UNKNOWN_SIZES) else size
            position += length + size + -size % chunks.alignment
    return None


def _asf_duration_s(path: Path) -> float | None:
    with path.open("rb") as file:
        fields = file.read(1 << 16).partition(ASF_FILE_PROPERTIES)[2][48:72]
    if len(fields) < 24:
        return None
    played_100ns, _, preroll_ms = struct.unpack("<3Q", fields)
    return max(0, played_100ns / 1e7 - preroll_ms / 1000)


def _has_length_tag(path: Path, first_byte: int) -> bool:
    """An MP3 states its length in a silent frame before the first one, if at all."""
    with path.open("rb") as file:
        start = file.seek(max(0, first_byte - MP3_FRAME_BYTES))
        before = file.read(first_byte - start)
    return any(tag in before for tag in MP3_LENGTH_TAGS)
