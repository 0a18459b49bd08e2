"""Silero VAD from Pipecat's wheel, called as Pipecat calls it on one thread."""

import numpy as np

from floorcast.corpora.scenes.voices import FRAME
from floorcast.frontend.resample import RATE, ROW_SAMPLES
from floorcast.voice.peers import pipecat_session

SILERO_HOP, SILERO_CONTEXT = 512, 64


class Silero:
    def __init__(self) -> None:
        self.session = pipecat_session("vad/data/silero_vad.onnx")

    def frames(self, sound: np.ndarray) -> np.ndarray:
        """The probability of speech after each 32 ms of mono sound at 16 kHz."""
        padded = np.pad(sound.astype(np.float32), (SILERO_CONTEXT, 0))[None]
        feed = {"state": np.zeros((2, 1, 128), np.float32), "sr": np.array(RATE)}
        scores = np.empty(len(sound) // SILERO_HOP, np.float32)
        for index in range(len(scores)):
            feed["input"] = padded[:, index * SILERO_HOP :][:, : SILERO_CONTEXT + SILERO_HOP]
            score, feed["state"] = self.session.run(None, feed)
            scores[index] = score[0, 0]
        return scores

    def rows(self, sound: np.ndarray) -> np.ndarray:
        """The newest score at each cutoff."""
        cutoffs = np.arange(1, len(sound) // ROW_SAMPLES + 1) * ROW_SAMPLES
        return self.frames(sound)[cutoffs // SILERO_HOP - 1]

    def may_be_speech(self, sound: np.ndarray) -> np.ndarray:
        """For each 10 ms of an utterance, so that breaths and clicks around it do not count."""
        heard = self.frames(np.pad(sound, (0, SILERO_HOP)) * 0.5 / np.abs(sound).max()) > 0.5
        # Silero is late at both ends of speech, so it only bounds what loudness then finds.
        near = np.convolve(heard, np.ones(5))[4:] > 0
        return near[np.arange(0, len(sound) - FRAME + 1, FRAME) // SILERO_HOP]
