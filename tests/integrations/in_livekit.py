"""A real AgentSession on a line, with stand-ins for the recogniser, language model and voice."""

import asyncio
import contextlib
import time

from livekit import agents, rtc
from livekit.agents import llm, stt, tts
from livekit.agents.voice import io

from floorcast.integrations.livekit import FloorcastTurns
from tests.integrations.line import FRAME, RATE

CONNECTION = agents.DEFAULT_API_CONNECT_OPTIONS


class Recogniser(stt.STT):
    def __init__(self, line):
        super().__init__(capabilities=stt.STTCapabilities(streaming=True, interim_results=True))
        self.line = line

    async def _recognize_impl(self, buffer, **_):
        raise NotImplementedError

    def stream(self, *, conn_options=CONNECTION, **_):
        return Recognition(stt=self, conn_options=conn_options)


class Recognition(stt.RecognizeStream):
    async def _run(self):
        kinds = stt.SpeechEventType
        while True:
            text, final = await self._stt.line.transcripts.get()
            kind = kinds.FINAL_TRANSCRIPT if final else kinds.INTERIM_TRANSCRIPT
            words = stt.SpeechData(language="en", text=text)
            self._event_ch.send_nowait(stt.SpeechEvent(kind, alternatives=[words]))


class LanguageModel(llm.LLM):
    def __init__(self, line):
        super().__init__()
        self.line = line

    def chat(self, *, chat_ctx, tools=None, conn_options=CONNECTION, **_):
        return Completion(self, chat_ctx=chat_ctx, tools=tools or [], conn_options=conn_options)


class Completion(llm.LLMStream):
    async def _run(self):
        text = await self._llm.line.think(_said(self.chat_ctx))
        delta = llm.ChoiceDelta(role="assistant", content=text)
        self._event_ch.send_nowait(llm.ChatChunk(id="1", delta=delta))


class Voice(tts.TTS):
    def __init__(self, line):
        capabilities = tts.TTSCapabilities(streaming=False)
        super().__init__(capabilities=capabilities, sample_rate=RATE, num_channels=1)
        self.line = line

    def synthesize(self, text, *, conn_options=CONNECTION):
        return Synthesis(tts=self, input_text=text, conn_options=conn_options)


class Synthesis(tts.ChunkedStream):
    async def _run(self, output):
        output.initialize(request_id="1", sample_rate=RATE, num_channels=1, mime_type="audio/pcm")
        output.push(self._tts.line.speak(self.input_text))


class Microphone(io.AudioInput):
    def __init__(self, line):
        super().__init__(label="line")
        self.frames, self.on_line = line.frames(), True

    async def __anext__(self):
        async for sound in self.frames:
            if self.on_line:
                return rtc.AudioFrame(sound, RATE, 1, FRAME)


class Loudspeaker(io.AudioOutput):
    """As a room does, it takes sound sooner than it plays it."""

    def __init__(self, line):
        capabilities = io.AudioOutputCapabilities(pause=False)
        super().__init__(label="line", capabilities=capabilities, sample_rate=RATE)
        self.line, self.waiting, self.flushed, self.playing = line, bytearray(), False, None

    async def capture_frame(self, frame):
        await super().capture_frame(frame)
        self.waiting += frame.data.tobytes()
        if self.playing is None:
            self.flushed = self.cleared = False
            self.playing = asyncio.create_task(self.play())

    def flush(self):
        super().flush()
        self.flushed = True

    def clear_buffer(self):
        self.cleared = True

    async def play(self):
        began_s = self.line.now_s
        self.on_playback_started(created_at=time.time())
        while not self.cleared and (self.waiting or not self.flushed):
            sound, self.waiting = self.waiting[: 2 * FRAME], self.waiting[2 * FRAME :]
            await (self.line.play(bytes(sound)) if sound else asyncio.sleep(0.01))
        self.waiting, self.playing = bytearray(), None
        played_s = self.line.now_s - began_s
        self.on_playback_finished(playback_position=played_s, interrupted=self.cleared)


class Agent:
    def __init__(self, turns, session, microphone):
        self.turns, self.session, self.microphone = turns, session, microphone
        self.agent = agents.Agent(instructions="")

    on_line = property(fset=lambda self, value: setattr(self.microphone, "on_line", value))

    @property
    def messages(self):
        return _said(self.session.history)

    async def greet(self):
        self.session.generate_reply()


def _said(context):
    return [item.text_content for item in context.items if getattr(item, "role", "") == "user"]


@contextlib.asynccontextmanager
async def agent(line, *, enable_interruptions=True, speculate=False, **options):
    turns, microphone = FloorcastTurns(**options), Microphone(line)
    line.watch(lambda name, take: turns.on(name.removeprefix("on_"), take))
    handling = {
        "interruption": {"enabled": enable_interruptions},
        "preemptive_generation": {"enabled": speculate},
    }
    session = turns.session(
        stt=Recogniser(line), llm=LanguageModel(line), tts=Voice(line), turn_handling=handling
    )
    session.input.audio, session.output.audio = microphone, Loudspeaker(line)
    made, errors = Agent(turns, session, microphone), []
    session.on("error", errors.append)
    await session.start(made.agent)
    try:
        yield made
    finally:
        await session.aclose()
    assert errors == []
