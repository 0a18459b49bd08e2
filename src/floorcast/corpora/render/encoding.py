"""EasyCom's media files."""

from collections.abc import Iterable
from pathlib import Path

import av
import numpy as np

from floorcast.corpora.render.options import FPS
from floorcast.frontend.resample import RATE


def upsample(sound: np.ndarray, rate: int) -> np.ndarray:
    """[channels, samples] at 16 kHz, to a multiple of that rate."""
    if rate == RATE:
        return sound
    size = sound.shape[1] * (rate // RATE)
    spectra = (np.fft.rfft(channel, norm="forward") for channel in sound)
    return np.stack([np.fft.irfft(spectrum, size, norm="forward") for spectrum in spectra])


def write_video(
    path: Path, pictures: Iterable[np.ndarray], size: tuple[int, int], ears: np.ndarray, rate: int
) -> None:
    """H.264 and stereo AAC. One thread, so that the bytes do not depend on the machine's cores."""
    with av.open(f"file:{path}", "w") as container:
        quick = {"preset": "ultrafast", "crf": "20", "threads": "1"}
        video = container.add_stream("libx264", FPS, quick)
        video.codec_context.width, video.codec_context.height = size
        audio = container.add_stream("aac", rate, {"aac_coder": "fast"}, layout="stereo")
        audio.codec_context.bit_rate = 96_000
        sound = av.AudioFrame.from_ndarray(np.ascontiguousarray(ears), "fltp", "stereo")
        sound.sample_rate, sound.pts = rate, 0
        container.mux([*audio.encode(sound), *audio.encode(None)])
        to_yuv = av.video.reformatter.VideoReformatter()
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_numpy_buffer(picture, "rgb24")
            frame = to_yuv.reformat(frame, format="yuv420p")
            frame.pts = index
            container.mux(video.encode(frame))
        container.mux(video.encode(None))


def write_photo(path: Path, picture: np.ndarray) -> None:
    png = av.CodecContext.create("png", "w")
    png.height, png.width, png.pix_fmt = *picture.shape[:2], "rgb24"
    packets = png.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24"))
    path.write_bytes(b"".join(map(bytes, [*packets, *png.encode(None)])))
