"""Re-encode sound and video to sit inside a page, in formats that all browsers play."""

import base64
import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import av
import numpy as np

from floorcast.formats.media import MediaInfo, Picture, probe, read_pictures, read_sound
from floorcast.frontend.media_rows import PICTURE_MS, slotted_pictures

MAX_HOURS = 4  # browsers refuse much longer strings
SOUND_RATE = 16_000
MP3_RATE = 32_000  # below this, PyAV 19's encoder misstates its delay and the sound plays late
SOUND_BIT_RATE = 32_000
VIDEO_BITS = 400_000_000  # a longer video gets fewer bits a second
MAX_VIDEO_BIT_RATE = 700_000
CHUNK_BYTES = 3 << 18  # a multiple of three, so that the chunks' base64 can be joined


def base64_chunks(file: IO[bytes]) -> Iterator[str]:
    file.seek(0)
    while chunk := file.read(CHUNK_BYTES):
        yield base64.b64encode(chunk).decode()


def encode_media(
    file: IO[bytes], media: Path, duration_s: float, camera: tuple[int, int] | None = None
) -> str:
    """Write the first `duration_s` of `media` to `file`, and return the media type.

    The channels are mixed. Only samples and pixels are copied, so no tag of the source is.
    """
    info = probe(media)
    if info.width:
        _encode_video(file, media, info, duration_s, camera)
        return "video/mp4"
    encode_sound(file, _until(read_sound(media), round(duration_s * info.rate)), info.rate)
    return "audio/mpeg"


def encode_sound(file: IO[bytes], blocks: Iterable[np.ndarray], rate: int) -> None:
    """[channels, samples] blocks as mono MP3. Its constant bit rate makes seeking exact."""
    with av.open(file, "w", format="mp3") as container:
        stream = _sound_stream(container, "libmp3lame", MP3_RATE, {"compression_level": "7"})
        for frame in _mono_frames(blocks, rate):
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def _encode_video(
    file: IO[bytes], media: Path, info: MediaInfo, duration_s: float, camera: tuple[int, int] | None
) -> None:
    bit_rate = min(MAX_VIDEO_BIT_RATE, round(VIDEO_BITS / max(duration_s, 1)))
    side, stride = (640, 1) if bit_rate == MAX_VIDEO_BIT_RATE else (384, 4)
    _, first = next(read_pictures(media), (0, None))
    first = first and first.as_from(camera)
    pictures = slotted_pictures(media, first.banner if first else 0)
    slots = enumerate(itertools.islice(pictures, round(duration_s * 1000 / PICTURE_MS)))
    silence = itertools.repeat(np.zeros((1, SOUND_RATE), np.float32), math.ceil(duration_s))
    rate = info.rate or SOUND_RATE
    blocks = _until(read_sound(media) if info.rate else silence, round(duration_s * rate))
    frame_rate = 1000 // PICTURE_MS // stride
    with av.open(file, "w", format="mp4") as container:
        sound = _sound_stream(container, "aac", SOUND_RATE, {"aac_coder": "fast"})
        options = {"preset": "superfast", "g": str(4 * frame_rate)}
        video = container.add_stream("libx264", rate=frame_rate, options=options)
        assert isinstance(video, av.VideoStream)
        encoder = video.codec_context
        encoder.bit_rate, encoder.pix_fmt = bit_rate, "yuv420p"
        encoder.width, encoder.height = size = _fitted_size(first, side)
        end_ms = 0.0
        for block in _mono_frames(blocks, rate):
            end_ms += block.samples * 1000 / block.sample_rate
            container.mux(sound.encode(block))
            for slot, picture in slots:
                if slot % stride == 0:
                    pixels = picture.rgb(size) if picture else np.zeros((*size[::-1], 3), np.uint8)
                    frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
                    frame.pts = slot // stride
                    container.mux(video.encode(frame))
                if (slot + 1) * PICTURE_MS >= end_ms:
                    break
        container.mux(sound.encode(None))
        container.mux(video.encode(None))


def _until(blocks: Iterable[np.ndarray], samples: int) -> Iterator[np.ndarray]:
    for block in blocks:
        yield block[:, :samples]
        samples -= block.shape[1]
        if samples <= 0:
            return


def _fitted_size(first: Picture | None, side: int) -> tuple[int, int]:
    """Upright, no larger than `side`, and even, as the encoder needs."""
    width, height = first.size if first else (side, side)
    scale = min(1, side / max(width, height))
    return max(2, round(width * scale / 2) * 2), max(2, round(height * scale / 2) * 2)


def _sound_stream(
    container: av.container.OutputContainer, codec: str, rate: int, options: dict[str, str]
) -> av.AudioStream:
    stream = container.add_stream(codec, rate=rate, layout="mono", options=options)
    assert isinstance(stream, av.AudioStream)
    stream.codec_context.bit_rate = SOUND_BIT_RATE
    return stream


def _mono_frames(blocks: Iterable[np.ndarray], rate: int) -> Iterator[av.AudioFrame]:
    position = 0
    for block in blocks:
        mixed = np.clip(block.sum(axis=0, keepdims=True) / len(block) ** 0.5, -1, 1)
        frame = av.AudioFrame.from_ndarray(mixed.astype(np.float32), "flt", "mono")
        frame.sample_rate, frame.pts = rate, position
        position += frame.samples
        yield frame
