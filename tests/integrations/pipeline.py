"""A real Pipecat pipeline with its VAD, aggregator and output transport, stepped by the test."""

import asyncio
import contextlib

import numpy as np
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import (
    LLMUserAggregator,
    LLMUserAggregatorParams,
)
from pipecat.processors.frame_processor import FrameProcessor
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.transports.base_transport import TransportParams
from pipecat.workers.runner import WorkerRunner

CHUNK_S = 0.04


class Mark(frames.SystemFrame):
    pass


class Loudspeaker(BaseOutputTransport):
    async def start(self, frame):
        await super().start(frame)
        await self.set_transport_ready(frame)

    async def write_audio_frame(self, frame):
        return True


class Session(FrameProcessor):
    """The pipeline's last processor. Time is the sound played so far, so load changes nothing."""

    def __init__(self, rate):
        super().__init__()
        self.rate, self.time_s, self.seen = rate, 0.0, []
        self.context, self.marks = LLMContext(), asyncio.Queue()

    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        if isinstance(frame, Mark | frames.StartFrame):
            self.marks.put_nowait(frame)
        self.seen.append((type(frame), round(self.time_s, 2)))
        await self.push_frame(frame, direction)

    def times(self, kind):
        return [time_s for seen, time_s in self.seen if seen is kind]

    @property
    def messages(self):
        return [message["content"] for message in self.context.messages]

    async def send(self, *sent):
        await self.worker.queue_frames(sent)
        for _ in range(2):  # the second time for frames that the first ones gave rise to
            await self.worker.queue_frame(Mark())
            await asyncio.wait_for(self.marks.get(), 30)

    async def play(self, user, bot=None):
        """The bot speaks for as long as its sound is given."""
        size = round(self.rate * CHUNK_S)
        for start in range(0, len(user) - size + 1, size):
            if bot is not None:
                await self.send(frames.TTSAudioRawFrame(_pcm(bot[start:][:size]), self.rate, 1))
            self.time_s += CHUNK_S
            await self.send(frames.InputAudioRawFrame(_pcm(user[start:][:size]), self.rate, 1))
            if bot is not None and self.time_s - 1e-3 <= max(
                self.times(frames.InterruptionFrame), default=0
            ):
                bot = None

    async def wait(self, seconds):
        await self.play(np.zeros(round(seconds * self.rate)))

    async def transcribe(self, text):
        await self.send(frames.TranscriptionFrame(text, "user", "", finalized=True))

    async def until(self, condition):
        async with asyncio.timeout(20):
            while not condition():
                await asyncio.sleep(0.05)


def _pcm(sound):
    return np.rint(np.clip(sound, -1, 1) * 32767).astype("<i2").tobytes()


@contextlib.asynccontextmanager
async def session(turns, rate=16000, hears_bot=True, declared_bot_rate=16000, **params):
    """With no `turns`, Pipecat's default takes them. The transport overrides the bot's rate."""
    end = Session(rate)
    params |= {"user_turn_strategies": turns and turns.strategies}
    params = LLMUserAggregatorParams(vad_analyzer=SileroVADAnalyzer(), **params)
    output = Loudspeaker(
        TransportParams(
            audio_out_enabled=True, audio_out_sample_rate=rate, audio_out_end_silence_secs=0
        )
    )
    tap = [turns] if turns and hears_bot else []
    end.worker = PipelineWorker(
        Pipeline([LLMUserAggregator(end.context, params=params), output, *tap, end]),
        params=PipelineParams(audio_in_sample_rate=rate, audio_out_sample_rate=declared_bot_rate),
        enable_rtvi=False,
        enable_turn_tracking=False,
    )
    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(end.worker)
    running = asyncio.create_task(runner.run())
    try:
        await asyncio.wait_for(end.marks.get(), 30)
        yield end
    finally:
        await end.worker.cancel()
        await running
