"""Which tokens a row's window holds, and where.

The thinker takes media in 2-s chunks, each with its video before its sound. A row's window is up to
three whole chunks and a tail that ends at the row's cutoff; the tail's length in rows is its phase.
"""

from typing import Any

import torch

from floorcast.errors import FloorcastError
from floorcast.frontend.media_rows import PICTURES_PER_ROW
from floorcast.frontend.resample import ROW_SAMPLES
from floorcast.timeline.rows import ROW_MS

CHUNK_ROWS = 10
CHUNK_SAMPLES = CHUNK_ROWS * ROW_SAMPLES
WHOLE_CHUNKS = 3
WINDOW_ROWS = (WHOLE_CHUNKS + 1) * CHUNK_ROWS
ROW_MELS = 20
ROW_TOKENS = 5  # of sound
LAYERS = 4
PAIR = 2  # frames that the thinker sees as one


class Layout:
    """A window is named by its length in rows. `fps` is 0 without video."""

    def __init__(
        self,
        thinker: Any,
        tokenizer: Any,
        system_prompt: str,
        size: tuple[int, int],
        fps: int,
        whole_chunks: int = WHOLE_CHUNKS,
        layers: int = LAYERS,
    ) -> None:
        self.whole_chunks, self.layers = whole_chunks, layers
        self.thinker, self.fps, config = thinker, fps, thinker.config
        text = f"<|im_start|>system\n{system_prompt}<|im_end|>\n<|im_start|>user\n"
        self.prompt: list[int] = tokenizer.encode(text, add_special_tokens=False)
        if not hasattr(config, "vision_start_token_id"):  # the class has no default for it
            config.vision_start_token_id = tokenizer.convert_tokens_to_ids("<|vision_bos|>")
        patch, merge = config.vision_config.patch_size, config.vision_config.spatial_merge_size
        if any(side % (patch * merge) for side in size):
            raise FloorcastError(f"width and height must be multiples of {patch * merge}")
        self.grid = (size[1] // patch, size[0] // patch)
        self.pair_tokens = self.grid[0] * self.grid[1] // merge**2

    def window_start(self, row: int) -> int:
        return max(0, row // CHUNK_ROWS - self.whole_chunks) * CHUNK_ROWS

    @property
    def frame_slots(self) -> int:
        """Picture slots from one frame to the next. The first frame is at the chunk's start."""
        return PICTURES_PER_ROW * 1000 // (ROW_MS * self.fps)

    def frames(self, rows: int) -> int:
        """How many frames are past after this many rows."""
        return -(-rows * PICTURES_PER_ROW // self.frame_slots) if self.fps else 0

    def pairs(self, rows: int) -> int:
        return self.frames(rows) // PAIR

    def opening(self, rows: int) -> list[int]:
        """The tokens before the media. Until the first frame pair, those are of sound alone."""
        config = self.thinker.config
        video = [config.vision_start_token_id] if self.pairs(rows) else []
        return [*self.prompt, *video, config.audio_start_token_id]

    def ids(self, rows: int) -> list[int]:
        config, ids = self.thinker.config, self.opening(rows)
        for start in range(0, rows, CHUNK_ROWS):
            length = min(CHUNK_ROWS, rows - start)
            ids += [config.video_token_id] * self.pair_tokens * self.pairs(length)
            ids += [config.audio_token_id] * ROW_TOKENS * length
        return ids

    def positions(self, rows: int) -> torch.Tensor:
        """[3, tokens] time-aligned position ids. The stock rule needs a closed stream."""
        ids, pairs = self.ids(rows), self.pairs(rows)
        closed = torch.tensor([ids + [self.thinker.config.audio_end_token_id] * 2])
        positions, _ = self.thinker.get_rope_index(
            closed,
            video_grid_thw=torch.tensor([[pairs, *self.grid]]) if pairs else None,
            attention_mask=torch.ones_like(closed),
            use_audio_in_video=True,
            audio_seqlens=torch.tensor([rows * ROW_MELS]),
            second_per_grids=torch.tensor([PAIR / self.fps]) if pairs else None,
        )
        return positions[:, 0, : len(ids)]
