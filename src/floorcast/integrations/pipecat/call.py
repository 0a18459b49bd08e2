"""What the strategies of one call share: its stream, its policy and who is speaking."""

import math

import numpy as np
from pipecat.frames.frames import AudioRawFrame

from floorcast.runtime.model import Model
from floorcast.runtime.policy import Decision, Policy

MAX_BOT_BACKLOG_S = 1.0


class Call:
    def __init__(self, model: Model, mode: str, policy: Policy) -> None:
        self.policy, self.stream = policy, model.stream(mode=mode)
        self.bot_speaking = self.vad_speaking = self.user_turn = False
        self.answer_due = False  # the policy has entered, and Pipecat has yet to be told
        self.heard_at = math.inf  # the monotonic time of the user's last sound
        self._model, self._hears_bot = model, False
        self._words_pushed = 0

    def use_format(self, rate: int, channels: int, bot_rate: int) -> None:
        """A transport may override the pipeline's rates, which shows only in its first frames."""
        stream = self.stream
        if (rate, channels, bot_rate) != (stream.sample_rate, stream.channels, stream.wearer_rate):
            self.stream = self._model.stream(
                rate, wearer_rate=bot_rate, mode=stream.mode, channels=channels
            )
            self.policy.reset()
            self.concede()

    def hear_user(self, frame: AudioRawFrame) -> list[Decision]:
        self.use_format(frame.sample_rate, frame.num_channels, self.stream.wearer_rate)
        rows = self.stream.push(frame.audio, None if self._hears_bot else self.bot_speaking)
        decisions = self.policy.decide(rows, speaking=self.bot_speaking and not self.user_turn)
        self.answer_due |= self.user_turn and any(d.action == "enter" for d in decisions)
        return decisions

    def hear_bot(self, frame: AudioRawFrame) -> None:
        self.use_format(self.stream.sample_rate, self.stream.channels, frame.sample_rate)
        if self.stream.wearer_queued_s > MAX_BOT_BACKLOG_S:  # it has been played already
            self.stream.clear_wearer()
        samples = np.frombuffer(frame.audio, "<i2").reshape(-1, frame.num_channels)
        self.stream.push(wearer=samples.mean(axis=1) / 32768)
        self._hears_bot = True

    def hear_words(self, text: str, final: bool) -> None:
        """An interim transcript repeats the words of the one before."""
        words = text.split()
        self.stream.push_words(" ".join(words[self._words_pushed :]))
        self._words_pushed = 0 if final else max(self._words_pushed, len(words))
        if final:
            self.policy.push_words(text)

    def concede(self, ago_s: float = 0) -> None:
        """Within a user's turn, the policy waits for Pipecat's VAD as well as for its own ears."""
        if self.user_turn:
            self.policy.concede(math.inf if self.vad_speaking else self.stream.time_s - ago_s)
            self.answer_due = False
