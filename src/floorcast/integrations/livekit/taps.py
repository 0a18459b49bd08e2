"""Outputs that pass the agent's sound and words on, and tell the call of them."""

from livekit import rtc
from livekit.agents.voice import io

from floorcast.agents.call import Call
from floorcast.runtime.inlets import MAX_WEARER_QUEUE_S


class SoundTap(io.AudioOutput):
    def __init__(self, call: Call, output: io.AudioOutput) -> None:
        super().__init__(
            label="floorcast",
            capabilities=io.AudioOutputCapabilities(pause=True),
            next_in_chain=output,
            sample_rate=output.sample_rate,
        )
        self._call = call

    @property
    def _next(self) -> io.AudioOutput:
        assert self.next_in_chain
        return self.next_in_chain

    async def capture_frame(self, frame: rtc.AudioFrame) -> None:
        await super().capture_frame(frame)
        if self._call.stream.wearer_queued_s + frame.duration < MAX_WEARER_QUEUE_S - 1:
            self._call.hear_agent(frame.data.tobytes(), frame.sample_rate, frame.num_channels)
        await self._next.capture_frame(frame)

    def flush(self) -> None:
        super().flush()
        self._next.flush()

    def clear_buffer(self) -> None:
        self._call.stream.clear_wearer()
        self._next.clear_buffer()


class TextTap(io.TextOutput):
    def __init__(self, call: Call, output: io.TextOutput | None) -> None:
        super().__init__(label="floorcast", next_in_chain=output)
        self._call, self._unfinished = call, ""  # a model's tokens may end within a word

    async def capture_text(self, text: str) -> None:
        words, _, self._unfinished = (self._unfinished + text).rpartition(" ")
        self._call.agent_says(words)
        if self.next_in_chain:
            await self.next_in_chain.capture_text(text)

    def flush(self) -> None:
        self._call.agent_says(self._unfinished)
        self._unfinished = ""
        if self.next_in_chain:
            self.next_in_chain.flush()
