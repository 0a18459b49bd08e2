"""The prosody network: from one channel's prosody, how complete its last phrase sounded."""

import torch
from torch import nn

from floorcast.frontend.logmel import BANDS
from floorcast.models.branches._base import Tensors
from floorcast.models.recurrent import Recurrent
from floorcast.settings import Settings
from floorcast.timeline.rows import TICKS
from floorcast.voice.train.networks import prosodic_cues

STEPS = TICKS // 2  # in a row


class ProsodyOptions(Settings):
    width: int = 96
    dropout: float = 0.1
    noise: float = 0.1  # added to the prosody in training


class ProsodyNetwork(nn.Module):
    def __init__(self, options: ProsodyOptions) -> None:
        super().__init__()
        self.options, width = options, options.width
        self.prosody = prosodic_cues.ProsodicCues()
        self.embed = nn.Sequential(nn.Linear(2 * prosodic_cues.SIZE, width), nn.ReLU())
        self.syllables, self.phrases = Recurrent(width, width), Recurrent(width, width)
        self.dropout = nn.Dropout(options.dropout)
        self.out = nn.Linear(width, 2)
        own = {"syllables": (2 * width,), "phrases": (2 * width,)}
        self.state_shapes = self.prosody.state_shapes | own

    def forward(
        self, mel: torch.Tensor, speech: torch.Tensor, state: Tensors | None = None
    ) -> tuple[torch.Tensor, Tensors]:
        """[B, rows, 10, 64] bels above silence and the detector's [B, rows, 10] probabilities.

        Gives [B, rows, 2] logits of `final` and `distilled`, and the next state.
        """
        batch = mel.shape[0]
        state = state or {k: mel.new_zeros(batch, *shape) for k, shape in self.state_shapes.items()}
        with torch.autocast(mel.device.type, enabled=False):
            cues, after = self.prosody(
                mel.reshape(batch, -1, BANDS), speech.reshape(batch, -1, 1), state
            )
        if self.training:
            cues = cues + self.options.noise * torch.randn_like(cues)
        steps = self.embed(cues.reshape(batch, -1, 2 * prosodic_cues.SIZE))
        steps, after["syllables"] = self.syllables(steps, state["syllables"])
        rows = self.dropout(steps[:, STEPS - 1 :: STEPS])
        remembered, after["phrases"] = self.phrases(rows, state["phrases"])
        return self.out(rows + remembered), after
