"""A voice bot on this computer's microphone and speakers, with floorcast taking the turns.

pip install '.[pipecat]' 'pipecat-ai[local]'
OPENAI_API_KEY=... python examples/pipecat_bot.py
"""

import asyncio
import os

from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import (
    LLMContextAggregatorPair,
    LLMUserAggregatorParams,
)
from pipecat.services.openai.llm import OpenAILLMService
from pipecat.services.openai.stt import OpenAISTTService
from pipecat.services.openai.tts import OpenAITTSService
from pipecat.transports.base_transport import BaseTransport
from pipecat.workers.runner import WorkerRunner

from floorcast.integrations.pipecat import FloorcastTurns
from floorcast.runtime.policy import Decision


def build(transport: BaseTransport, key: str) -> Pipeline:
    turns = FloorcastTurns()

    @turns.event_handler("on_decision")
    async def show(_: FloorcastTurns, decision: Decision) -> None:
        if decision.action != "hold":
            print(decision)

    params = LLMUserAggregatorParams(
        vad_analyzer=SileroVADAnalyzer(), user_turn_strategies=turns.strategies
    )
    user, assistant = LLMContextAggregatorPair(LLMContext(), user_params=params)
    stt, tts = OpenAISTTService(api_key=key), OpenAITTSService(api_key=key)
    brief = OpenAILLMService.Settings(system_instruction="You are on the phone. Be brief.")
    llm = OpenAILLMService(api_key=key, settings=brief)
    return Pipeline([transport.input(), stt, user, llm, tts, transport.output(), turns, assistant])


async def main() -> None:
    from pipecat.transports.local.audio import LocalAudioTransport, LocalAudioTransportParams

    sound = LocalAudioTransportParams(audio_in_enabled=True, audio_out_enabled=True)
    pipeline, runner = (
        build(LocalAudioTransport(sound), os.environ["OPENAI_API_KEY"]),
        WorkerRunner(),
    )
    await runner.add_workers(PipelineWorker(pipeline))
    await runner.run()


if __name__ == "__main__":
    asyncio.run(main())
