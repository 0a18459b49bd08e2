"""States for a stream of rows, with each whole chunk and frame pair encoded once."""

import functools
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from floorcast.frontend.resample import ROW_SAMPLES
from floorcast.studies.omni.thinker.encoders import SoundEncoder, VideoEncoder
from floorcast.studies.omni.thinker.layout import CHUNK_ROWS, PAIR, ROW_TOKENS, Layout
from floorcast.studies.omni.thinker.tree import Tree


@dataclass
class Stream:
    """What one stretch carries from step to step."""

    rows: int = 0  # done so far
    sound: np.ndarray = field(
        default_factory=lambda: np.empty(0, np.float32)
    )  # from the chunk's start
    frames: list[np.ndarray] = field(default_factory=list)  # not yet encoded
    pairs: list[torch.Tensor] = field(default_factory=list)  # of this chunk, encoded
    wholes: list[torch.Tensor] = field(default_factory=list)  # the last whole chunks, encoded


class SharedPrefix:
    def __init__(self, thinker: Any, layout: Layout, batch: int) -> None:
        self.layout, self.batch, self.device = layout, batch, thinker.device
        self.hear = SoundEncoder(thinker.get_encoder(modality="audio"))
        self.see = VideoEncoder(thinker.get_encoder(modality="video"), layout.grid)
        self.tree = functools.lru_cache(maxsize=64)(
            functools.partial(Tree, thinker.get_decoder(), layout)
        )

    @torch.inference_mode()
    def advance(self, stream: Stream, sound: np.ndarray, frames: list[np.ndarray]) -> torch.Tensor:
        """[rows, 4, width] for the next rows, given their mono sound and the frames within them."""
        end = stream.rows + len(sound) // ROW_SAMPLES
        stream.sound = np.concatenate([stream.sound, sound])
        stream.frames += frames
        states = []
        while stream.rows < end:
            states.append(self._pass(stream, *self._next_pass(stream, end)))
        return torch.cat(states)

    def _next_pass(self, stream: Stream, end: int) -> tuple[int, range]:
        """As many chunks and phases as one tree can hold."""
        done, left = stream.rows % CHUNK_ROWS, end - stream.rows
        if not done and len(stream.wholes) == self.layout.whole_chunks and left >= CHUNK_ROWS:
            return min(self.batch, left // CHUNK_ROWS), range(1, CHUNK_ROWS + 1)
        opening = self.layout.opening(stream.rows + 1)
        rows = sum(
            self.layout.opening(stream.rows + count) == opening
            for count in range(1, min(left, CHUNK_ROWS - done) + 1)
        )
        return 1, range(done + 1, done + rows + 1)

    def _pass(self, stream: Stream, chunks: int, phases: range) -> torch.Tensor:
        samples = chunks * phases[-1] * ROW_SAMPLES
        sound = torch.from_numpy(stream.sound[:samples]).to(self.device).view(chunks, -1)
        count = PAIR * (chunks * self.layout.pairs(phases[-1]) - len(stream.pairs))
        if count:
            frames = torch.from_numpy(np.stack(stream.frames[:count])).to(self.device)
            stream.pairs += self.see(frames).unbind()
            del stream.frames[:count]
        tails = self.hear(sound, phases)
        video = tails[:, :0]
        if stream.pairs:
            video = torch.cat(stream.pairs).unflatten(0, (chunks, -1))

        wholes = len(stream.wholes)
        if phases[-1] == CHUNK_ROWS:
            whole_sound = tails[:, -CHUNK_ROWS * ROW_TOKENS :]
            stream.wholes += torch.cat([video, whole_sound], dim=1).unbind()
            stream.sound, stream.pairs = stream.sound[samples:].copy(), []
        past = [torch.stack(stream.wholes[back : back + chunks]) for back in range(wholes)]
        del stream.wholes[: -self.layout.whole_chunks]
        stream.rows += chunks * len(phases)
        return self.tree(wholes, phases)([*past, video, tails]).flatten(0, 1)
