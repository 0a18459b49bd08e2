"""The listener and the ending network as one ONNX graph."""

from pathlib import Path

import torch

from floorcast.experiments.onnx_graph import split_state, write_graph
from floorcast.frontend.logmel import BANDS, SILENCE
from floorcast.models.branches._base import Tensors
from floorcast.models.ending import Ending
from floorcast.models.listener import Listener
from floorcast.runtime.manifest import LISTENER
from floorcast.timeline.rows import TICKS

SURE = 4.0  # no ending is heard more surely than this logit


def export_listener(listener: Listener, ending: Ending | None, folder: Path, half: bool) -> None:
    """Without an ending network, no phrase sounds more complete than another."""

    def step(tensors: Tensors) -> Tensors:
        inputs, state = split_state(tensors)
        mel = inputs["mel"].transpose(1, 2) - SILENCE
        logits, after = listener(mel, state)
        speech = logits.sigmoid()
        complete = torch.zeros_like(speech[:, 1, :, :2])
        if ending is not None:
            complete, ending_state = ending(mel[:, 1], speech[:, 1], state)
            after |= ending_state
        return {
            "ticks": speech.permute(0, 2, 3, 1),
            "ending": complete.clamp(-SURE, SURE),
            **{f"next.{name}": value for name, value in after.items()},
        }

    shapes = listener.state_shapes | (ending.state_shapes if ending else {})
    generator = torch.Generator().manual_seed(0)
    examples = [
        {"mel": SILENCE + 5 * torch.rand(batch, rows, 2, TICKS, BANDS, generator=generator)}
        | {f"state.{k}": torch.zeros(batch, *shape) for k, shape in shapes.items()}
        for batch, rows in [(3, 4), (1, 1), (2, 30)]
    ]
    networks = torch.nn.ModuleList(filter(None, [listener, ending]))
    write_graph(folder / LISTENER, networks, step, examples, half)
