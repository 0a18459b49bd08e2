"""Omni states with the shared prefix, against the stock thinker's pass on each row's own window.

Weights are random: a small model on the CPU, and the full size in bfloat16 on a GPU.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import av
import numpy as np
import torch

from benchmarks._common import Size, cpu_seconds
from floorcast.corpora.recording import Clip, Recording
from floorcast.formats.media import write_sound
from floorcast.frontend.resample import ROW_SAMPLES
from floorcast.studies.omni.features import omni
from floorcast.studies.omni.thinker.layout import CHUNK_ROWS, WINDOW_ROWS
from floorcast.studies.omni.thinker.plain import plain_inputs, plain_states
from floorcast.studies.omni.thinker.random_weights import FULL, SMALL, random_thinker, tokenizer
from floorcast.studies.omni.thinker.shared import Stream

EASYCOM_ROWS = 95_452
VIDEO = {"width": 2124, "height": 1080, "banner": 204, "fps": 20, "bit_rate": 8_000_000}


class RandomExtractor(omni.Extractor):
    def load(self) -> Any:
        thinker = random_thinker(FULL if self.device.type == "cuda" else SMALL, self.device)
        thinker.lm_head = torch.nn.Identity()
        for parameter in thinker.parameters():  # as `from_pretrained` does, leave the buffers be
            parameter.data = parameter.data.to(self.dtype)
        return thinker


def main(size: Size) -> dict[str, Any]:
    on_gpu = torch.cuda.is_available()
    if not on_gpu:
        torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        tokenizer().save_pretrained(folder)
        extractor = RandomExtractor(omni.OmniOptions(model=folder))
        figures = model_times(extractor, 80 if on_gpu else 20, repeats=1 if size.quick else 3)
        print(f"model time alone: {figures}", flush=True)
        clips, rows = (16, 100) if on_gpu else (2, 20)
        recording = filmed(Path(folder), clips // 2 if size.quick else clips, rows)
        figures["with_decoding_ms_per_row"] = extraction_ms(extractor, recording)
    agrees = figures["relative_error"] <= omni.TOLERANCES[extractor.dtype]
    if not on_gpu:
        met = agrees and figures["speed_up"] >= 8
        return {"device": "cpu", "gpu": "unmeasured", **figures, "target_met": met}
    met = figures["speed_up"] >= 20 and figures["speed_up_batched"] >= 5
    return {
        "device": torch.cuda.get_device_name(),
        **figures,
        "easycom_minutes": figures["ms_per_row"] * EASYCOM_ROWS / 60_000,
        "easycom_minutes_with_decoding": figures["with_decoding_ms_per_row"]
        * EASYCOM_ROWS
        / 60_000,
        "target_met": met and agrees and figures["ms_per_row"] <= 8,
    }


def model_times(extractor: omni.Extractor, rows: int, repeats: int) -> dict[str, float]:
    """Rows with full windows, at all ten phases.

    Ours starts from samples and pixels. The plain path is given its inputs ready on the device.
    """
    layout, rng = extractor.layout, np.random.default_rng(0)

    def media(count: int) -> tuple[np.ndarray, list[np.ndarray]]:
        shape = (layout.frames(count), *extractor.size[::-1], 3)
        sound = 0.1 * rng.standard_normal(count * ROW_SAMPLES, np.float32)
        return sound, list(rng.integers(256, size=shape, dtype=np.uint8))

    stream, first, later = Stream(), media(WINDOW_ROWS), media(rows)
    ours = extractor.shared.advance(stream, *first)[-CHUNK_ROWS:].float()
    timed = range(WINDOW_ROWS - CHUNK_ROWS, WINDOW_ROWS)
    singles = [plain_inputs(layout, *first, [row]) for row in timed]
    batch = plain_inputs(layout, *first, timed)
    plain = torch.cat([plain_states(extractor.model, inputs) for inputs in singles]).float()

    def ms(work: Callable[[], object], count: int) -> float:
        return 1000 * seconds(work, repeats) / count

    shared = ms(lambda: extractor.shared.advance(stream, *later).cpu(), rows)
    single = ms(lambda: [plain_states(extractor.model, one).cpu() for one in singles], len(timed))
    batched = ms(lambda: plain_states(extractor.model, batch).cpu(), len(timed))
    return {
        "ms_per_row": shared,
        "plain_ms_per_row": single,
        "plain_batched_ms_per_row": batched,
        "speed_up": single / shared,
        "speed_up_batched": batched / shared,
        "relative_error": ((ours - plain).norm(dim=-1) / plain.norm(dim=-1)).max().item(),
    }


def extraction_ms(extractor: omni.Extractor, recording: Recording) -> float:
    """From files to arrays, without the check that a first run makes."""
    extractor.checked_rows = recording.rows
    store: Any = None
    return 1000 * seconds(lambda: list(extractor.extract(store, recording)), 1) / recording.rows


def seconds(work: Callable[[], object], repeats: int) -> float:
    """CPU time on the CPU. On a GPU, the least wall time after a warm-up."""
    if not torch.cuda.is_available():
        return cpu_seconds(work, repeats)
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times[1:])


def filmed(folder: Path, clips: int, rows: int) -> Recording:
    """One clip many times over: a panning texture in EasyCom's video format, and noise."""
    rng, width, height = np.random.default_rng(0), VIDEO["width"], VIDEO["height"]
    coarse = rng.integers(256, size=(height // 12, width // 6, 3), dtype=np.uint8)
    texture = av.VideoFrame.from_ndarray(coarse, "rgb24").reformat(2 * width, height).to_ndarray()
    video, sound = folder / "clip.mp4", folder / "clip.m4a"
    with av.open(video, "w") as container:
        stream = container.add_stream("libx264", VIDEO["fps"], options={"preset": "veryfast"})
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.bit_rate = width, height, VIDEO["bit_rate"]
        encoder.thread_type = "FRAME"
        for index in range(rows * VIDEO["fps"] // 5):
            pixels = np.ascontiguousarray(texture[:, 5 * index : 5 * index + width], np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode(None))
    write_sound(sound, 0.1 * rng.standard_normal((2, rows * 9600)), 48_000, "aac")
    parts = [
        Clip(i * rows, rows, str(sound), str(video), banner=VIDEO["banner"]) for i in range(clips)
    ]
    return Recording("filmed", "train", clips * rows, [], [], clips=parts)
