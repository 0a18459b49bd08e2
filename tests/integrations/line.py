"""A telephone line between a scripted caller and an agent in some framework."""

import asyncio
import itertools
from dataclasses import dataclass, field

import numpy as np

RATE, FRAME = 16_000, 320
LONGEST_S = 240


@dataclass
class Speech:
    """Something that the agent was heard to say."""

    start_s: float
    end_s: float
    stopped: bool = False


@dataclass
class Line:
    """A framework's stand-in recogniser, language model and voice work from this."""

    voice: np.ndarray  # the agent says this each time
    text: str  # and these are its words
    declared_s: float = 1.0  # the recogniser's own word on how late it can be
    thinking_s: float = 0.3
    echo: float = 0.0
    echo_late_s: float = 0.15
    speeches: list[Speech] = field(default_factory=list)
    prompts: list[tuple[float, list[str]]] = field(
        default_factory=list
    )  # when, and the user's words
    answered: list[int] = field(default_factory=list)  # the prompts whose answers reached the voice
    left_out: list[tuple[str, str]] = field(default_factory=list)
    decisions: list = field(default_factory=list)

    def __post_init__(self):
        noise = np.random.default_rng(0).standard_normal(RATE, np.float32) * 10 ** (-70 / 20)
        self.sound, self._sent = np.tile(noise, LONGEST_S), 0
        self.transcripts = asyncio.Queue()  # of (text, final)

    @property
    def now_s(self):
        return self._sent / RATE

    def watch(self, subscribe):
        subscribe("on_decision", self.decisions.append)
        subscribe("on_words_left_out", lambda out: self.left_out.append((out.text, out.reason)))

    def add(self, sound, at_s):
        self.sound[round(at_s * RATE) :][: len(sound)] += sound

    def transcribe(self, text, at_s, final=True):
        send = self.transcripts.put_nowait
        asyncio.get_running_loop().call_later(at_s - self.now_s, send, (text, final))

    def say(self, sound, text=None, *, at_s=None, late_s=0.3):
        """When the caller will have said it."""
        at_s = self.now_s if at_s is None else at_s
        self.add(sound, at_s)
        end_s = at_s + len(sound) / RATE
        if text:
            self.transcribe(text, end_s + late_s)
        return end_s

    async def until(self, time_s):
        await asyncio.sleep(time_s - self.now_s)

    async def frames(self):
        loop = asyncio.get_running_loop()
        began_s = loop.time()
        for count in itertools.count(1):
            await asyncio.sleep(began_s + count * FRAME / RATE - loop.time())
            self._sent += FRAME
            yield pcm(self.sound[self._sent - FRAME : self._sent])

    async def think(self, messages):
        """The answer to a context in which the user has said these things."""
        index = len(self.prompts)
        self.prompts.append((self.now_s, messages))
        await asyncio.sleep(self.thinking_s)
        return f"{self.text} {index}"

    def speak(self, text):
        self.answered.append(int(text.split()[-1]))
        return pcm(self.voice)

    async def play(self, sound):
        samples = np.frombuffer(sound, "<i2") / 32768
        if not self.speeches or self.now_s > self.speeches[-1].end_s + 0.1:
            self.speeches.append(Speech(self.now_s, self.now_s))
        speech = self.speeches[-1]
        self.add(self.echo * samples, speech.end_s + self.echo_late_s)
        speech.end_s += len(samples) / RATE
        speech.stopped = speech.end_s - speech.start_s < len(self.voice) / RATE - 0.1
        await asyncio.sleep(len(samples) / RATE)

    async def next_speech(self, within_s=8):
        """It goes on changing while the agent speaks."""
        count = len(self.speeches)
        async with asyncio.timeout(within_s):
            while len(self.speeches) == count:
                await asyncio.sleep(0.02)
        return self.speeches[count]


def pcm(sound):
    return np.rint(np.clip(sound, -1, 1) * 32767).astype("<i2").tobytes()
