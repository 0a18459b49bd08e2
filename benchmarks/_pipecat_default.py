"""When Pipecat's own VAD, at its default settings, starts and stops; and what Smart Turn hears."""

import asyncio
from typing import NamedTuple

import numpy as np
from loguru import logger
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.audio.vad.vad_analyzer import VADState

from floorcast.frontend.resample import RATE

CHUNK = RATE // 50
LEAD_S = 0.7  # Smart Turn hears this much before the VAD's start
logger.disable("pipecat")


class Speech(NamedTuple):
    start_s: float  # when the VAD said so
    stop_s: float

    def turn(self, sound: np.ndarray, began_s: float) -> np.ndarray:
        return sound[max(0, round((began_s - LEAD_S) * RATE)) : round(self.stop_s * RATE)]


def chunks(sound: np.ndarray, samples: int = CHUNK) -> list[bytes]:
    """Whole chunks of 16-bit samples, as a transport delivers them."""
    pcm = np.rint(np.clip(sound, -1, 1) * 32767).astype("<i2")
    return [c.tobytes() for c in pcm[: len(pcm) // samples * samples].reshape(-1, samples)]


def detect_speech(sound: np.ndarray) -> list[Speech]:
    async def listen() -> list[bool]:
        vad, speaking = SileroVADAnalyzer(), [False]
        vad.set_sample_rate(RATE)
        for chunk in chunks(sound):
            state = await vad.analyze_audio(chunk)
            speaking.append(
                {VADState.SPEAKING: True, VADState.QUIET: False}.get(state, speaking[-1])
            )
        await vad.cleanup()
        return speaking

    edges = np.flatnonzero(np.diff([*asyncio.run(listen()), False])) + 1
    return [Speech(*pair) for pair in (edges.reshape(-1, 2) * CHUNK / RATE).tolist()]
