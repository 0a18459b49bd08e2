"""A Pipecat pipeline on a line, with stand-ins for the recogniser, language model and voice."""

import asyncio
import contextlib

from loguru import logger
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import (
    LLMContextAggregatorPair,
    LLMUserAggregatorParams,
)
from pipecat.services.llm_service import LLMService
from pipecat.services.stt_service import STTService
from pipecat.services.tts_service import TTSService
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.transports.base_transport import TransportParams
from pipecat.workers.runner import WorkerRunner

from floorcast.integrations.pipecat import FloorcastTurns
from tests.integrations.line import RATE

logger.disable("pipecat")


class Recogniser(STTService):
    def __init__(self, line):
        super().__init__(ttfs_p99_latency=line.declared_s)

    async def run_stt(self, audio):
        yield None

    async def send(self, text, final):
        if final:
            await self.push_frame(frames.TranscriptionFrame(text, "user", "", finalized=True))
        else:
            await self.push_frame(frames.InterimTranscriptionFrame(text, "user", ""))


class LanguageModel(LLMService):
    def __init__(self, line):
        super().__init__()
        self.line = line

    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        if not isinstance(frame, frames.LLMContextFrame):
            return await self.push_frame(frame, direction)
        await self.push_frame(frames.LLMFullResponseStartFrame())
        await self.push_frame(frames.LLMTextFrame(await self.line.think(_said(frame.context))))
        await self.push_frame(frames.LLMFullResponseEndFrame())


class Voice(TTSService):
    def __init__(self, line):
        super().__init__(sample_rate=RATE, push_start_frame=True, push_stop_frames=True)
        self.line = line

    async def run_tts(self, text, context_id):
        yield frames.TTSAudioRawFrame(self.line.speak(text), RATE, 1, context_id=context_id)


class Loudspeaker(BaseOutputTransport):
    def __init__(self, line):
        sound = dict(audio_out_sample_rate=RATE, audio_out_end_silence_secs=0)
        super().__init__(TransportParams(audio_out_enabled=True, **sound))
        self.line = line

    async def start(self, frame):
        await super().start(frame)
        await self.set_transport_ready(frame)

    async def write_audio_frame(self, frame):
        await self.line.play(frame.audio)
        return True


class Agent:
    def __init__(self, turns, context, worker):
        self.turns, self.context, self.worker = turns, context, worker
        self.on_line = True  # whether sound reaches it

    @property
    def messages(self):
        return _said(self.context)

    async def greet(self):
        await self.worker.queue_frame(frames.LLMRunFrame())


def _said(context):
    return [message["content"] for message in context.messages if message["role"] == "user"]


@contextlib.asynccontextmanager
async def agent(line, *, hears_agent=True, floorcast=True, aggregator=(), **options):
    """The transport overrides the pipeline's output rate, as a telephone's does."""
    turns, context, recogniser = None, LLMContext(), Recogniser(line)
    if floorcast:
        turns = FloorcastTurns(**options)
        line.watch(lambda name, take: turns.add_event_handler(name, lambda _, what: take(what)))
    params = LLMUserAggregatorParams(
        vad_analyzer=SileroVADAnalyzer(),
        user_turn_strategies=turns and turns.strategies,
        **dict(aggregator),
    )
    user, assistant = LLMContextAggregatorPair(context, user_params=params)
    speaks = [LanguageModel(line), Voice(line), Loudspeaker(line)]
    worker = PipelineWorker(
        Pipeline([recogniser, user, *speaks, *[turns] * (floorcast and hears_agent), assistant]),
        params=PipelineParams(audio_in_sample_rate=RATE, audio_out_sample_rate=24_000),
        enable_rtvi=False,
        enable_turn_tracking=False,
    )
    made, errors, started = Agent(turns, context, worker), [], asyncio.Event()
    worker.add_event_handler("on_pipeline_error", lambda _, frame: errors.append(frame))
    worker.add_event_handler("on_pipeline_started", lambda *_: started.set())

    async def listen():
        async for sound in line.frames():
            if made.on_line:
                await recogniser.queue_frame(frames.InputAudioRawFrame(sound, RATE, 1))

    async def transcribe():
        while True:
            await recogniser.send(*await line.transcripts.get())

    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    running = asyncio.create_task(runner.run())
    await asyncio.wait_for(started.wait(), 30)
    tasks = [asyncio.create_task(job()) for job in (listen, transcribe)]
    try:
        yield made
    finally:
        for task in tasks:
            task.cancel()
        await worker.cancel()
        await running
    assert errors == []
