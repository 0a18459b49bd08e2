"""Tells the call what happens in the session, and takes the steps that it asks for."""

import asyncio
import contextlib
import dataclasses
import time
from collections.abc import Callable, Sequence
from typing import Any

from livekit import rtc
from livekit.agents import AgentSession, LanguageCode, llm, voice
from livekit.agents.stt import SpeechData, SpeechEvent, SpeechEventType

from floorcast.agents import steps
from floorcast.agents.call import Call
from floorcast.agents.transcripts import Transcript
from floorcast.integrations.gaps import Gaps
from floorcast.integrations.livekit.taps import SoundTap, TextTap

UNFINISHED = (SpeechEventType.INTERIM_TRANSCRIPT, SpeechEventType.PREFLIGHT_TRANSCRIPT)


class Driver:
    """Final transcripts are held until their turn closes. The session sees them as interim."""

    send: Callable[[SpeechEvent], None]  # to the session, through the stream that it now reads

    def __init__(self, call: Call, announce: Callable[[Any, Any], None]) -> None:
        self.call, self._announce, self._gaps = call, announce, Gaps(call)
        self._words = SpeechData(LanguageCode(""), "")  # the latest, for its language and speaker
        self._shown_text = ""
        self._shown: Sequence[Transcript] = ()  # the final transcripts within that text
        self._adding: asyncio.Task[None] | None = None
        self._tapped = False

    def attach(self, session: AgentSession) -> None:
        self._session = session
        session.on("agent_state_changed", self._follow_agent)
        session.on("user_input_transcribed", self._follow_commit)
        session.on("close", lambda _: self._add_to_history(self.call.transcripts.kept))

    def hear_sound(self, frame: rtc.AudioFrame) -> None:
        self._gaps.heard()
        self.call.use_format(frame.sample_rate, frame.num_channels, self.call.stream.wearer_rate)
        self.call.hear_caller(frame.data.tobytes())
        self._act()

    def hear_event(self, event: SpeechEvent) -> None:
        final = event.type is SpeechEventType.FINAL_TRANSCRIPT
        if event.alternatives and (final or event.type in UNFINISHED):
            self._gaps.begin()
            self._words = event.alternatives[0]
            self.call.hear_words(self._words.text, final=final, complete=final, source=event)
            self._act()

    async def fill_gaps(self) -> None:
        async def hear(silence: bytes) -> None:
            self.call.hear_caller(silence)
            self._act()

        await self._gaps.fill(hear)

    def _follow_agent(self, event: voice.AgentStateChangedEvent) -> None:
        if not self._tapped:  # a room gives the session its outputs as it starts
            self._tapped, output = True, self._session.output
            output.audio = output.audio and SoundTap(self.call, output.audio)
            output.transcription = TextTap(self.call, output.transcription)
        if event.new_state == "speaking":
            self.call.agent_started()
        else:
            self.call.agent_stopped()
            self.call.agent_prepares(event.new_state == "thinking")

    def _follow_commit(self, event: voice.UserInputTranscribedEvent) -> None:
        """The session takes the interim text for final as it closes, or at `commit_user_turn`."""
        if event.is_final and self._shown_text and event.transcript == self._shown_text:
            self.call.closed(self._shown)
            self._shown_text = ""

    def _act(self) -> None:
        for decision in self.call.take_decisions():
            self._announce("decision", decision)
        for left_out in self.call.transcripts.take_left_out():
            self._announce("words_left_out", left_out)
        while self._is_ready and (step := self.call.next_step()) is not None:
            self._take(step)
        # An interim transcript would stop the agent.
        if self.call.turn_open and not self._session.current_speech:
            self._show(SpeechEventType.INTERIM_TRANSCRIPT, unless=self._shown_text)

    @property
    def _is_ready(self) -> bool:
        """The session drops a turn that ends during a speech that it may not interrupt."""
        speech = self._session.current_speech
        busy = speech is not None and not speech.allow_interruptions and not speech.done()
        return not busy and (self._adding is None or self._adding.done())

    def _take(self, step: steps.Step) -> None:
        match step:
            case steps.Open(interrupt):
                if interrupt:
                    self._interrupt()
                self.send(SpeechEvent(SpeechEventType.START_OF_SPEECH))
            case steps.Interrupt():
                self._interrupt()
            case steps.Speculate():  # the session withdraws it when other words come
                self._show(SpeechEventType.PREFLIGHT_TRANSCRIPT)
            case steps.Close(transcripts, answer):
                self._shown_text = ""
                if answer and transcripts:
                    for each in transcripts:
                        self.send(each.source)
                elif answer or transcripts:
                    self._add(transcripts, answer)
                ended_at = time.time() - self.call.quiet_s
                self.send(SpeechEvent(SpeechEventType.END_OF_SPEECH, speech_end_time=ended_at))
            case steps.Answer(transcripts):
                self._add(transcripts, answer=True)

    def _interrupt(self) -> None:
        with contextlib.suppress(RuntimeError):  # the session is closing, or a tool forbids it
            self._session.interrupt()

    def _show(self, kind: SpeechEventType, unless: str = "") -> None:
        if (text := self.call.text) != unless:
            self._shown_text, self._shown = text, self.call.transcripts.kept
            self.send(SpeechEvent(kind, alternatives=[dataclasses.replace(self._words, text=text)]))

    def _add(self, transcripts: Sequence[Transcript], answer: bool) -> None:
        """Put words in the context past the session, which would answer them as a turn's end."""

        async def add() -> None:
            if message:
                agent = self._session.current_agent
                context = agent.chat_ctx.copy()
                context.insert(message)
                await agent.update_chat_ctx(context)
            if answer:
                with contextlib.suppress(RuntimeError):  # the session is closing
                    self._session.generate_reply()

        if transcripts:  # or the session would add its interim text as it closes
            self._shown_text = ""
            blank = dataclasses.replace(self._words, text="")
            self.send(SpeechEvent(SpeechEventType.INTERIM_TRANSCRIPT, alternatives=[blank]))
        message = self._add_to_history(transcripts)
        self._adding = asyncio.create_task(add())

    def _add_to_history(self, transcripts: Sequence[Transcript]) -> llm.ChatMessage | None:
        if not transcripts:
            return None
        text = " ".join(each.text.strip() for each in transcripts)
        message = self._session.history.add_message(role="user", content=text)
        self._session.emit(
            "conversation_item_added", voice.ConversationItemAddedEvent(item=message)
        )
        return message
