"""A video-language model's last layers over the past few seconds of frames, with Omni's arrays.

Any `transformers` model that takes pictures in a text will do. The prompt opens a user's turn and
shows the frames, and nothing closes it. The state is read at the last picture token. It changes
when a frame is taken, and `phase` is that frame's age in rows, from 1.
"""

from typing import Any

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from transformers import AutoImageProcessor, AutoModelForImageTextToText

from floorcast.errors import FloorcastError
from floorcast.features._pretrained import (
    PretrainedExtractor,
    PretrainedOptions,
    check_layers,
    load_pretrained,
    load_tokenizer,
    load_weights,
)
from floorcast.formats.media import Picture
from floorcast.frontend.media_rows import PICTURES_PER_ROW, MediaRows
from floorcast.store.arrays import Arrays
from floorcast.store.store import Store
from floorcast.timeline.rows import ROW_S

MARK = "\N{OBJECT REPLACEMENT CHARACTER}"
# What a model's own processor puts before and after a picture's tokens.
WRAPPERS = dict.fromkeys(
    ["smolvlm", "idefics3"], ("<fake_token_around_image><global-img>", "<fake_token_around_image>")
)


class VideoLanguageOptions(PretrainedOptions):
    model: str = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
    window_s: PositiveFloat = Field(default=8, le=120)
    hop: int = Field(default=5, ge=1, le=10)  # rows from one frame to the next
    layers: PositiveInt = 4  # the last ones
    prompt: str = "Who will speak next?"


class Extractor(PretrainedExtractor):
    Options = VideoLanguageOptions
    options: VideoLanguageOptions
    sees = True

    def __init__(self, options: VideoLanguageOptions, device: str | None = None) -> None:
        super().__init__(options, device)
        self.frames = max(1, round(options.window_s / (options.hop * ROW_S)))
        self.processor = load_pretrained(AutoImageProcessor, options.model)
        if hasattr(self.processor, "do_image_splitting"):  # a frame is one picture, not its tiles
            self.processor.do_image_splitting = False
        tokenizer, opening = load_tokenizer(options.model), options.prompt
        if tokenizer.chat_template:
            turn = [{"role": "user", "content": [{"type": "text", "text": opening + MARK}]}]
            opening = tokenizer.apply_chat_template(turn, tokenize=False).partition(MARK)[0]
        embed = self.model.get_input_embeddings()
        self.opening, self.before, self.after = (
            embed(
                torch.tensor(tokenizer.encode(text, add_special_tokens=False))
                .long()
                .to(self.device)
            )
            for text in (opening, *WRAPPERS.get(self.model.config.model_type, ("", "")))
        )

    def load(self) -> Any:
        name = self.options.model
        model = load_weights(AutoModelForImageTextToText, name, self.dtype).base_model
        check_layers(name, model.config, self.options.layers)
        return model

    def identity(self, store: Store) -> dict[str, Any]:
        for recording in map(store.recording, store.names()):
            if not any(clip.video for clip in recording.clips):
                raise FloorcastError(f"{recording.name} has no video")
        return super().identity(store)

    @torch.inference_mode()
    def step(self, media: MediaRows, state: dict[str, Any]) -> Arrays:
        phase = (media.first_row + np.arange(len(media))) % self.options.hop + 1
        blank = torch.zeros(self.options.layers, self.opening.shape[1]).to(self.opening)
        states, valid = [], []
        for row, age in enumerate(phase):
            if age == 1 and (picture := media.pictures[(row + 1) * PICTURES_PER_ROW - 1]):
                with self.enough_memory():
                    state["seen"] = [*state.get("seen", []), self._see(picture)][-self.frames :]
                    state["states"] = self._states(state["seen"])
            states.append(state.get("states", blank))
            valid.append("states" in state)
        arrays = {"states": self.stored(torch.stack(states)), "valid": np.array(valid)}
        return arrays | {"phase": (phase * valid).astype(np.int8)}

    def _see(self, picture: Picture) -> torch.Tensor:
        """Each frame is encoded once, for all the windows that hold it."""
        given = self.processor([picture.rgb()], return_tensors="pt").to(self.device, self.dtype)
        tokens = self.model.get_image_features(**given, return_dict=True).pooler_output
        return torch.cat([part.reshape(-1, part.shape[-1]) for part in tokens])

    def _states(self, seen: list[torch.Tensor]) -> torch.Tensor:
        parts = [part for tokens in seen for part in (self.before, tokens, self.after)]
        embeddings = torch.cat([self.opening, *parts[:-1]])[None]
        output = self.model(inputs_embeds=embeddings, output_hidden_states=True, use_cache=False)
        return torch.stack([layer[0, -1] for layer in output.hidden_states[-self.options.layers :]])
