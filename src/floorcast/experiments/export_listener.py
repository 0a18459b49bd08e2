"""The listener as an ONNX graph."""

from pathlib import Path

import torch

from floorcast.experiments.onnx_graph import split_state, write_graph
from floorcast.frontend.logmel import BANDS, SILENCE
from floorcast.models.branches._base import Tensors
from floorcast.models.listener import Listener
from floorcast.runtime.manifest import LISTENER
from floorcast.timeline.rows import TICKS

SURE = 4.0  # no ending is heard more surely than this logit


def export_listener(listener: Listener, folder: Path) -> None:
    def step(tensors: Tensors) -> Tensors:
        inputs, state = split_state(tensors)
        speech, ending, after = listener(inputs["mel"].transpose(1, 2) - SILENCE, state)
        return {
            "ticks": speech.sigmoid().permute(0, 2, 3, 1),
            "ending": ending[:, 1].clamp(-SURE, SURE),
            **{f"next.{name}": value for name, value in after.items()},
        }

    generator = torch.Generator().manual_seed(0)
    examples = [
        {"mel": SILENCE + 5 * torch.rand(batch, rows, 2, TICKS, BANDS, generator=generator)}
        | {f"state.{k}": torch.zeros(batch, *shape) for k, shape in listener.state_shapes.items()}
        for batch, rows in [(3, 4), (1, 1), (2, 30)]
    ]
    write_graph(folder / LISTENER, listener, step, examples)
