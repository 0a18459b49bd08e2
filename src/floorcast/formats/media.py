"""Decode sound and pictures as streams, on the file's own clock."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from floorcast.errors import FloorcastError
from floorcast.formats.files import reading
from floorcast.limits import check_duration, check_picture, check_sound

BLOCK_SAMPLES = 1 << 15
GAP_S = 0.1  # a smaller jump in a sound's time stamps is rounding, not lost sound


@dataclass(frozen=True)
class MediaInfo:
    duration_s: float | None  # as the header states it
    rate: int  # 0 without sound
    channels: int
    width: int  # 0 without video
    height: int


@dataclass(frozen=True)
class Picture:
    """A video frame, converted only when it is asked for."""

    frame: av.VideoFrame
    banner: int = 0  # columns on the left that are not part of the camera's image

    @classmethod
    def from_rgb(cls, pixels: np.ndarray) -> "Picture":
        if pixels.ndim != 3 or pixels.shape[2] != 3 or pixels.dtype != np.uint8:
            raise FloorcastError("a frame must be RGB bytes of shape [height, width, 3]")
        check_picture(pixels.shape[1], pixels.shape[0], "frame")
        return cls(av.VideoFrame.from_ndarray(pixels.copy(), format="rgb24"))

    def as_from(self, camera: tuple[int, int] | None) -> "Picture":
        """As high as this camera's pictures but wider, it has a banner for the rest."""
        width, height = self.size
        if camera is None or height != camera[1] or width <= camera[0] or self._quarter_turns:
            return self
        return Picture(self.frame, self.frame.width - camera[0])

    @property
    def size(self) -> tuple[int, int]:
        """Width and height, upright and without the banner."""
        width, height = self.frame.width, self.frame.height
        return (height, width) if self._quarter_turns % 2 else (width - self.banner, height)

    @property
    def _quarter_turns(self) -> int:
        return round(self.frame.rotation / 90)

    def rgb(self, size: tuple[int, int] | None = None) -> np.ndarray:
        """[height, width, 3] bytes, upright and without the banner, scaled to `size` if given."""
        width, height = size or self.size
        banner = round(self.banner * width / self.size[0])
        stored = (height, width) if self._quarter_turns % 2 else (width + banner, height)
        scaled = self.frame.reformat(*stored, "rgb24", interpolation="AREA")
        return np.ascontiguousarray(np.rot90(scaled.to_ndarray(), self._quarter_turns)[:, banner:])


@contextlib.contextmanager
def _open(path: Path) -> Iterator[av.container.InputContainer]:
    with reading(path), path.open("rb") as file:
        empty = not file.read(1)
    if empty:
        raise FloorcastError(f"{path}: the file is empty")
    try:
        # Local files only: a playlist must not make floorcast fetch an address.
        options = {"protocol_whitelist": "file"}
        with av.open(f"file:{path}", options=options) as container:
            yield container
    except av.FFmpegError as error:
        cause = f"not sound or video, or damaged or cut short ({error.strerror})"
        raise FloorcastError(f"{path}: {cause}") from None


def _video_stream(container: av.container.InputContainer) -> av.VideoStream | None:
    cover_art = av.stream.Disposition.attached_pic
    decodable = (stream for stream in container.streams.video if stream.codec_context)
    return next((stream for stream in decodable if not stream.disposition & cover_art), None)


def probe(path: Path) -> MediaInfo:
    with _open(path) as container:
        duration_s = container.duration / av.time_base if container.duration else None
        check_duration(duration_s or 0, path)
        rate = channels = width = height = 0
        if container.streams.audio:
            sound = container.streams.audio[0].codec_context
            if sound is None or not sound.sample_rate:
                raise FloorcastError(f"{path}: its sound is damaged or in an unknown format")
            rate, channels = sound.sample_rate, sound.layout.nb_channels
            check_sound(rate, channels, path)
        if video := _video_stream(container):
            width, height = video.codec_context.width, video.codec_context.height
            check_picture(width, height, path)
        return MediaInfo(duration_s, rate, channels, width, height)


def read_sound(path: Path) -> Iterator[np.ndarray]:
    """Blocks of [channels, samples] float32 at the file's rate. Late or lost sound is silence."""
    info = probe(path)
    if not info.rate:
        raise FloorcastError(f"{path}: the file has no sound")
    position = 0
    for block in _sound_blocks(path, info):
        if not np.isfinite(block).all():
            time_s = (position + np.isfinite(block).all(axis=0).argmin()) / info.rate
            raise FloorcastError(f"{path}: a sample at {time_s:.2f} s is NaN or infinite")
        position += block.shape[1]
        yield block


def _sound_blocks(path: Path, info: MediaInfo) -> Iterator[np.ndarray]:
    def convert(frame: av.AudioFrame | None) -> Iterator[np.ndarray]:
        for block in to_float.resample(frame):
            yield block.to_ndarray().reshape(-1, info.channels).T

    def converter() -> av.AudioResampler:
        return av.AudioResampler("flt", layout, info.rate, frame_size=BLOCK_SAMPLES)

    with _open(path) as container:
        layout = container.streams.audio[0].codec_context.layout
        origin_s = (container.start_time or 0) / av.time_base
        to_float, end_s = converter(), 0.0
        for frame in container.decode(audio=0):
            late_s = 0.0 if frame.time is None else frame.time - origin_s - end_s
            check_duration(end_s + late_s, path)
            if late_s > (GAP_S if end_s else 0.002):
                if end_s:
                    yield from convert(None)
                to_float, end_s = converter(), end_s + late_s
                for left in range(round(late_s * info.rate), 0, -BLOCK_SAMPLES):
                    yield np.zeros((info.channels, min(left, BLOCK_SAMPLES)), np.float32)
            end_s += frame.samples / frame.sample_rate
            frame.pts = None
            try:
                yield from convert(frame)
            except ValueError:
                raise FloorcastError(f"{path}: its sound changes format at {end_s:.2f} s") from None
        if end_s:
            yield from convert(None)


def read_pictures(path: Path, banner: int = 0) -> Iterator[tuple[float, Picture]]:
    """Each video frame with its time in seconds."""
    with _open(path) as container:
        stream = _video_stream(container)
        if stream is None:
            raise FloorcastError(f"{path}: the file has no video, or none in a known format")
        decoder = stream.codec_context
        check_picture(decoder.width, decoder.height, path)
        decoder.thread_type = "AUTO"
        origin_s = (container.start_time or 0) / av.time_base
        for frame in container.decode(stream):
            if frame.time is not None:
                yield frame.time - origin_s, Picture(frame, banner)


def write_sound(path: Path, samples: np.ndarray, rate: int, codec: str, **options: str) -> None:
    """Encode [channels, samples] float32. The container follows from the path's ending."""
    layout = {1: "mono", 2: "stereo"}.get(len(samples), f"{len(samples)}c")
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream(codec, rate, options, layout=layout)
        assert isinstance(stream, av.AudioStream)
        for start in range(0, samples.shape[1], BLOCK_SAMPLES):
            packed = samples[:, start : start + BLOCK_SAMPLES].T.astype(np.float32, order="C")
            frame = av.AudioFrame.from_ndarray(packed.reshape(1, -1), "flt", layout)
            frame.sample_rate, frame.pts = rate, start
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
