"""Qwen2.5-Omni's thinker over an 8-s open stream: `states` [rows, 4, width], `phase`, `valid`."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from transformers import AutoConfig, Qwen2_5OmniThinkerForConditionalGeneration

from floorcast.corpora.playback import play
from floorcast.corpora.recording import Recording
from floorcast.errors import FloorcastError
from floorcast.features._pretrained import (
    PretrainedExtractor,
    PretrainedOptions,
    check_layers,
    later_setting,
    load_pretrained,
    load_tokenizer,
    load_weights,
)
from floorcast.frontend.media_rows import PICTURES_PER_ROW, MediaRows
from floorcast.frontend.resample import ROW_SAMPLES
from floorcast.limits import MAX_PICTURE_SIDE
from floorcast.store.arrays import Arrays
from floorcast.store.store import Store
from floorcast.studies.omni.features._read_ahead import chain_ahead
from floorcast.studies.omni.thinker.layout import (
    CHUNK_ROWS,
    PAIR,
    WINDOW_ROWS,
    Layout,
)
from floorcast.studies.omni.thinker.plain import plain_inputs, plain_states
from floorcast.studies.omni.thinker.shared import SharedPrefix, Stream

SYSTEM_PROMPT = (
    "You are Qwen, a virtual human developed by the Qwen Team, Alibaba Group, capable of "
    "perceiving auditory and visual inputs, as well as generating text and speech."
)
# Sound alone, the first frame pair, a whole chunk, and tails with and without frames.
CHECKED_ROWS = (1, 2, 9, 30, 47)
TOLERANCES = {torch.float32: 5e-3, torch.bfloat16: 0.1}  # a GPU's convolutions round float32
GPU_BATCH = 8
FRAMES_AHEAD = 128

Frame = np.ndarray | None


class OmniOptions(PretrainedOptions):
    model: str = "Qwen/Qwen2.5-Omni-3B"
    video: bool = True
    fps: Literal[1, 2, 4] = 2
    width: int = Field(default=448, gt=0, le=MAX_PICTURE_SIDE)
    height: int = Field(default=252, gt=0, le=MAX_PICTURE_SIDE)
    system_prompt: str = SYSTEM_PROMPT
    window_s: int = later_setting(8, ge=4, le=30, multiple_of=2)
    layers: int = later_setting(4, ge=1)  # the last ones
    batch: PositiveInt | None = Field(default=None, exclude=True)  # chunks in one pass
    decoders: PositiveInt = Field(default=4, exclude=True)  # clips that are decoded at once
    tolerance: PositiveFloat | None = Field(default=None, exclude=True)  # of the check, as a share


@dataclass
class State:
    stream: Stream = field(default_factory=Stream)
    unpaired: list[Frame] = field(default_factory=list)
    blind_row: int = -1  # the last row at which a pair without any picture entered


class Extractor(PretrainedExtractor):
    Options = OmniOptions
    options: OmniOptions
    hears = "sound"

    def __init__(self, options: OmniOptions, device: str | None = None) -> None:
        super().__init__(options, device)
        self.sees, self.size = options.video, (options.width, options.height)
        tokenizer, fps = load_tokenizer(options.model), options.fps * options.video
        self.layout = Layout(
            self.model,
            tokenizer,
            options.system_prompt,
            self.size,
            fps,
            options.window_s // 2 - 1,
            options.layers,
        )
        batch = options.batch or (1 if self.device.type == "cpu" else GPU_BATCH)
        self.block_rows = max(WINDOW_ROWS + CHUNK_ROWS, batch * CHUNK_ROWS)
        with self.enough_memory():
            self.shared = SharedPrefix(self.model, self.layout, batch)
        self.checked_rows = 0

    def load(self) -> Any:
        name = self.options.model
        config = load_pretrained(AutoConfig, name)
        config = getattr(config, "thinker_config", config)
        if config.model_type != "qwen2_5_omni_thinker":
            raise FloorcastError(f"{name} is a {config.model_type} model, not Qwen2.5-Omni")
        check_layers(name, config, self.options.layers)
        kind = Qwen2_5OmniThinkerForConditionalGeneration
        thinker = load_weights(kind, name, self.dtype, config=config, attn_implementation="sdpa")
        thinker.lm_head = torch.nn.Identity()  # no word is ever chosen
        return thinker

    def identity(self, store: Store) -> dict[str, Any]:
        for recording in map(store.recording, store.names()):
            if self.sees and any(clip.sound and not clip.video for clip in recording.clips):
                raise FloorcastError(
                    f"{recording.name} has no video; for sound alone, give --set video=false"
                )
        return super().identity(store)

    def new_state(self) -> State:
        return State()

    def step(self, media: MediaRows, state: State) -> Arrays:
        return self._advance(state, media.sound, self._frames(media, media.first_row))

    def extract(self, store: Store, recording: Recording) -> Iterator[Arrays]:
        """As `step` would give them, but with sound and several clips decoded during compute."""
        for stretch in recording.stretches:
            state, count = State(), self.layout.frames
            sounds = chain_ahead([play(recording, stretch, "sound", False, self.block_rows)], 1, 4)
            clips = self._clips(recording, stretch) if self.sees else []
            frames = chain_ahead(clips, self.options.decoders, FRAMES_AHEAD)
            with contextlib.closing(sounds), contextlib.closing(frames):
                for media in sounds:
                    due = count(media.first_row + len(media)) - count(media.first_row)
                    yield self._advance(state, media.sound, list(itertools.islice(frames, due)))

    def _clips(self, recording: Recording, stretch: range) -> Iterator[Iterator[Frame]]:
        def frames(rows: range) -> Iterator[Frame]:
            for media in play(recording, rows, "nothing", True, 1):
                yield from self._frames(media, rows.start - stretch.start + media.first_row)

        for clip in recording.clips:
            if clip.first_row in stretch:
                yield frames(range(clip.first_row, clip.first_row + clip.rows))

    def _frames(self, media: MediaRows, first_row: int) -> list[Frame]:
        if not self.sees:
            return []
        slots = self.layout.frame_slots
        pictures = list(media.pictures) or [None] * (len(media) * PICTURES_PER_ROW)
        chosen = pictures[-first_row * PICTURES_PER_ROW % slots :: slots]
        return [picture.rgb(self.size) if picture else None for picture in chosen]

    def _advance(self, state: State, sound: np.ndarray, frames: list[Frame]) -> Arrays:
        rows = state.stream.rows + np.arange(sound.shape[1] // ROW_SAMPLES)
        mono = sound.mean(axis=0, dtype=np.float32)
        paired, valid = self._pair_up(state, frames, rows.tolist())
        with self.enough_memory():
            states = self.shared.advance(state.stream, mono, paired)
            if rows[0] == 0:
                self._check(states, mono, paired)
        phase = (rows % CHUNK_ROWS + 1) * valid
        return {"states": self.stored(states), "phase": phase.astype(np.int8), "valid": valid}

    def _pair_up(
        self, state: State, frames: list[Frame], rows: list[int]
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """The pairs that these rows complete. One picture stands in for its missing partner.

        A pair with neither is black, and the rows whose windows hold it are not valid.
        """
        state.unpaired += frames
        paired, valid = [], []
        for row in rows:
            if self.layout.pairs(row + 1) > self.layout.pairs(row):
                seen = [frame for frame in state.unpaired[:PAIR] if frame is not None]
                del state.unpaired[:PAIR]
                if not seen:
                    seen, state.blind_row = [np.zeros((*self.size[::-1], 3), np.uint8)], row
                paired += [seen[0], seen[-1]]
            valid.append(state.blind_row < self.layout.window_start(row))
        return paired, np.array(valid)

    def _check(self, states: torch.Tensor, sound: np.ndarray, frames: list[np.ndarray]) -> None:
        """Compare a few of a stretch's first rows with the stock forward pass, once each."""
        tolerance = self.options.tolerance or TOLERANCES[self.dtype]
        for row in (row for row in CHECKED_ROWS if self.checked_rows <= row < len(states)):
            inputs = plain_inputs(self.layout, sound, frames, [row])
            plain = plain_states(self.model, inputs, self.layout.layers)[0].float()
            error = ((states[row] - plain).norm(dim=-1) / plain.norm(dim=-1)).max().item()
            if not error <= tolerance:
                raise FloorcastError(
                    f"at row {row}, the shared-prefix state is {error:.1%} off the stock forward "
                    f"pass of {self.options.model}, past the tolerance of {tolerance:.1%}; "
                    "if it passes with --set precision=float32, that is rounding: raise `tolerance`"
                )
        self.checked_rows = max(self.checked_rows, len(states))
