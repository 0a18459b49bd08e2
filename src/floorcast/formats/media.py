"""Decode sound and pictures as streams, on the file's own clock."""

import contextlib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from floorcast.errors import FloorcastError, FloorcastWarning
from floorcast.formats.files import reading
from floorcast.formats.lengths import STATED_FOR_ALL_STREAMS, format_name, stated_end_s
from floorcast.limits import check_duration, check_picture, check_sound

BLOCK_SAMPLES = 1 << 15
GAP_S = 0.1  # a smaller jump in a sound's time stamps is rounding, not lost sound
MISSING_S = 0.25  # less than this may be an encoder's padding
SAME_POWER = 1e-3  # of two channels' difference, beside their own; lossy codecs leave some
SILENT_POWER = 1e-7


@dataclass(frozen=True)
class MediaInfo:
    duration_s: float | None  # as the header states it
    rate: int  # 0 without sound
    channels: int
    width: int  # 0 without video
    height: int
    tracks: int = 1  # that the channels come from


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


def _sound_tracks(container: av.container.InputContainer, path: Path) -> list[av.AudioStream]:
    """Mono tracks are one recording's channels. Others may be mixes or dubs: take the first."""
    tracks = list(container.streams.audio)
    forms = [
        (c.sample_rate, c.layout.nb_channels) if (c := t.codec_context) else (0, 0) for t in tracks
    ]
    if tracks and not forms[0][0]:
        raise FloorcastError(f"{path}: its sound is damaged or in an unknown format")
    if len(tracks) < 2 or set(forms) == {(forms[0][0], 1)}:
        return tracks
    message = (
        f"{path} has {len(tracks)} sound tracks, and only the first is used; to use all, save "
        "them as channels, or as mono tracks at one rate"
    )
    warnings.warn(message, FloorcastWarning, stacklevel=1)
    return tracks[:1]


def probe(path: Path) -> MediaInfo:
    with _open(path) as container:
        duration_s = container.duration / av.time_base if container.duration else None
        check_duration(duration_s or 0, path)
        rate = channels = width = height = 0
        if tracks := _sound_tracks(container, path):
            rate = tracks[0].codec_context.sample_rate
            channels = sum(track.codec_context.layout.nb_channels for track in tracks)
            check_sound(rate, channels, path)
        if video := _video_stream(container):
            width, height = video.codec_context.width, video.codec_context.height
            check_picture(width, height, path)
        return MediaInfo(duration_s, rate, channels, width, height, len(tracks))


def read_sound(path: Path) -> Iterator[np.ndarray]:
    """Blocks of [channels, samples] float32 at the file's rate. Late or lost sound is silence.

    A file that was cut short gives what it has, and a warning that says how much is missing.
    """
    info = probe(path)
    if not info.rate:
        raise FloorcastError(f"{path}: the file has no sound")
    position = 0
    tracks = [_sound_blocks(path, track, info.rate) for track in range(info.tracks)]
    for block in tracks[0] if len(tracks) == 1 else _side_by_side(tracks):
        if not np.isfinite(block).all():
            time_s = (position + np.isfinite(block).all(axis=0).argmin()) / info.rate
            raise FloorcastError(f"{path}: a sample at {time_s:.2f} s is NaN or infinite")
        position += block.shape[1]
        yield block


def same_on_every_channel(path: Path) -> bool:
    """Whether it is one sound saved on several channels. Stops at the first clear difference."""
    power = difference = 0.0
    for block in read_sound(path):
        own = float(np.square(block).sum(axis=1).max())
        apart = float(np.square(block - block[0]).sum(axis=1).max())
        if len(block) == 1 or apart > max(own / 10, SILENT_POWER * block.shape[1]):
            return False
        power, difference = power + own, difference + apart
    return difference < SAME_POWER * power


def _side_by_side(tracks: list[Iterator[np.ndarray]]) -> Iterator[np.ndarray]:
    """Mono tracks as channels. One that ends early is filled with silence."""
    nothing = np.empty((1, 0), np.float32)
    held = [nothing] * len(tracks)
    while True:
        held = [
            part if part.size else next(track, nothing)
            for part, track in zip(held, tracks, strict=True)
        ]
        if not (size := min((part.size for part in held if part.size), default=0)):
            return
        silence = np.zeros((1, size), np.float32)
        yield np.concatenate([part[:, :size] if part.size else silence for part in held])
        held = [part[:, size:] for part in held]


def _sound_blocks(path: Path, track: int, rate: int) -> Iterator[np.ndarray]:
    def convert(frame: av.AudioFrame | None) -> Iterator[np.ndarray]:
        for block in to_float.resample(frame):
            yield block.to_ndarray().reshape(-1, layout.nb_channels).T

    def converter() -> av.AudioResampler:
        return av.AudioResampler("flt", layout, rate, frame_size=BLOCK_SAMPLES)

    with _open(path) as container:
        stream = container.streams.audio[track]
        layout = stream.codec_context.layout
        origin_s = (container.start_time or 0) / av.time_base
        to_float, end_s = converter(), 0.0
        gaps: list[tuple[float, float]] = []
        for frame in _sound_frames(path, container, stream):
            late_s = 0.0 if frame.time is None else frame.time - origin_s - end_s
            check_duration(end_s + late_s, path)
            if late_s > (GAP_S if end_s else 0.002):
                if end_s:
                    yield from convert(None)
                    gaps.append((end_s, late_s))
                to_float, end_s = converter(), end_s + late_s
                for left in range(round(late_s * rate), 0, -BLOCK_SAMPLES):
                    yield np.zeros((layout.nb_channels, min(left, BLOCK_SAMPLES)), np.float32)
            end_s += frame.samples / frame.sample_rate
            frame.pts = None
            try:
                yield from convert(frame)
            except ValueError:
                raise FloorcastError(f"{path}: its sound changes format at {end_s:.2f} s") from None
        if end_s:
            yield from convert(None)
    if (lost_s := sum(length_s for _, length_s in gaps)) > MISSING_S:
        message = (
            f"{path} has no sound for {lost_s:.1f} s, first at {gaps[0][0]:.1f} s; "
            "that is read as silence"
        )
        warnings.warn(message, FloorcastWarning, stacklevel=1)


def _sound_frames(
    path: Path, container: av.container.InputContainer, stream: av.AudioStream
) -> Iterator[av.AudioFrame]:
    """Damage is an error unless it is at the very end, where a file that was cut has it."""
    decoder = _decoder(path, stream)
    timed = container.streams if format_name(container) in STATED_FOR_ALL_STREAMS else [stream]
    first_byte, reached_s, sounded, damage = None, 0.0, False, None
    try:
        for packet in container.demux(*timed):
            if packet.pts is not None:
                end_s = float((packet.pts + (packet.duration or 0)) * (packet.time_base or 0))
                reached_s = max(reached_s, end_s)
            if packet.stream is None or packet.stream.index != stream.index:
                continue
            if damage and packet.size:
                raise damage
            first_byte = packet.pos if first_byte is None else first_byte
            try:
                frames = decoder.decode(packet)
            except av.FFmpegError as error:
                damage, frames = error, []
            sounded |= bool(frames)
            yield from frames
    except av.FFmpegError as error:
        if damage or not stated_end_s(path, container, stream, first_byte or 0):
            raise
        damage = error
    if damage and not sounded:
        raise damage
    stated_s = stated_end_s(path, container, stream, first_byte or 0)
    if stated_s and stated_s - reached_s > MISSING_S:
        message = (
            f"{path} is cut short: its sound ends at {reached_s:.1f} s of the {stated_s:.1f} s "
            f"that it states, so {stated_s - reached_s:.1f} s are missing"
        )
        warnings.warn(message, FloorcastWarning, stacklevel=1)


def _decoder(path: Path, stream: av.AudioStream) -> av.AudioCodecContext:
    """FFmpeg reads a RIFX file's big-endian header, but takes its samples for little-endian."""
    stated = stream.codec_context
    with path.open("rb") as file:
        if file.read(4) != b"RIFX" or not stated.name.endswith("le"):
            return stated
    decoder = av.CodecContext.create(stated.name.removesuffix("le") + "be", "r")
    assert isinstance(decoder, av.AudioCodecContext)
    decoder.sample_rate, decoder.layout = stated.sample_rate, stated.layout
    return decoder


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
