"""Raw samples as bytes: the encodings, and how to tell them from a sound file."""

import re
from collections.abc import Callable

import numpy as np

from floorcast.errors import FloorcastError

INT16_STEP = np.float32(1 / 32768)
HEAD_BYTES = 8192  # enough for three frames of any compressed sound

_SIGNATURE = re.compile(
    rb"RIF[FX]|RF64|BW64|riff\x2e\x91|FORM|fLaC|OggS|ID3[\2-\4]|.{4}(ftyp|moov)|\x1a\x45\xdf\xa3"
    rb"|caff|\.snd|#!AMR|NIST_1A|wvpk|MAC |TTA1|FLV\x01|\x30\x26\xb2\x75|\0\0\x01\xba",
    re.DOTALL,
)
# Some files are bare frames, and samples may well begin as a frame does.
_FRAME = re.compile(rb"(?P<aac>\xff[\xf0\xf1\xf8\xf9])|(?P<mp3>\xff[\xe2-\xfd])|(?P<ac3>\x0b\x77)")
_TRANSPORT_STREAM = re.compile(rb"G\x40[\0\x11].{185}(G.{187}){2}", re.DOTALL)


def _g711(mulaw: bool) -> np.ndarray:
    """The sample that each byte stands for."""
    code = np.arange(256) ^ (0xFF if mulaw else 0xD5)
    segment, step = code >> 4 & 7, code & 15
    if mulaw:
        size = ((8 * step + 132) << segment) - 132
    else:
        size = np.where(segment, (8 * step + 132) << segment, 16 * step + 8)
    return np.where(code & 128, -size, size).astype(np.float32) * INT16_STEP


_ENCODINGS: dict[str, tuple[np.dtype, Callable[[np.ndarray], np.ndarray]]] = {
    "s16": (np.dtype("<i2"), lambda steps: INT16_STEP * steps),
    "f32": (np.dtype("<f4"), np.asarray),
    "mulaw": (np.dtype("u1"), _g711(mulaw=True).take),
    "alaw": (np.dtype("u1"), _g711(mulaw=False).take),
}


def check_encoding(encoding: str) -> str:
    if encoding not in _ENCODINGS:
        raise FloorcastError(f"no encoding {encoding!r}; choose from {', '.join(_ENCODINGS)}")
    return encoding


def sample_bytes(encoding: str) -> int:
    return _ENCODINGS[check_encoding(encoding)][0].itemsize


def decode(data: bytes, encoding: str, channels: int) -> tuple[np.ndarray, bytes]:
    """[samples, channels] float32, and the bytes of a sample that is not whole yet."""
    dtype, to_float = _ENCODINGS[encoding]
    whole = len(data) // (dtype.itemsize * channels) * channels
    samples = to_float(np.frombuffer(data, dtype, whole))
    return samples.reshape(-1, channels), data[dtype.itemsize * whole :]


def may_be_sound_file(head: bytes) -> bool:
    """Whether it takes more than these first bytes to tell."""
    return bool(_FRAME.match(head)) or head.startswith(b"G\x40")


def is_sound_file(head: bytes) -> bool:
    """Whether these first bytes are those of a container or of compressed sound."""
    if frame := _FRAME.match(head):
        import av

        parser = av.CodecContext.create(str(frame.lastgroup), "r")
        starts = [bytes(packet)[:2] for packet in parser.parse(head[:HEAD_BYTES])]
        return len(starts) >= 3 and set(starts) == {head[:2]}
    return bool(_SIGNATURE.match(head) or _TRANSPORT_STREAM.match(head))
