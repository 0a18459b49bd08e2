"""The listener and the ending network as one ONNX graph."""

from pathlib import Path

import torch

from floorcast.frontend.logmel import BANDS, SILENCE
from floorcast.models.branches._base import Tensors
from floorcast.runtime.manifest import LISTENER
from floorcast.timeline.rows import TICKS
from floorcast.training.onnx_graph import split_state, write_graph
from floorcast.voice.train.networks.ending import Ending
from floorcast.voice.train.networks.listener import Listener

SURE = 4.0  # no ending is heard more surely than this logit


def export_listener(listener: Listener, ending: Ending | None, folder: Path, half: bool) -> None:
    """Without an ending network, no phrase sounds more complete than another."""
    shapes = dict(listener.state_shapes)
    if ending is not None:
        shapes |= {name: (2, *shape) for name, shape in ending.state_shapes.items()}

    def step(tensors: Tensors) -> Tensors:
        inputs, state = split_state(tensors)
        mel = inputs["mel"].transpose(1, 2) - SILENCE
        logits, after = listener(mel, state)
        speech = logits.sigmoid()
        complete = torch.zeros_like(speech[..., :2])
        if ending is not None:
            by_channel = {name: state[name].flatten(0, 1) for name in ending.state_shapes}
            complete, by_channel = ending(mel.flatten(0, 1), speech.flatten(0, 1), by_channel)
            complete = complete.reshape(mel.shape[0], 2, -1, 2)
            after |= {name: value.reshape(-1, *shapes[name]) for name, value in by_channel.items()}
        return {
            "ticks": speech.permute(0, 2, 3, 1),
            "ending": complete.transpose(1, 2).clamp(-SURE, SURE),
            **{f"next.{name}": value for name, value in after.items()},
        }

    generator = torch.Generator().manual_seed(0)
    examples = [
        {"mel": SILENCE + 5 * torch.rand(batch, rows, 2, TICKS, BANDS, generator=generator)}
        | {f"state.{k}": torch.zeros(batch, *shape) for k, shape in shapes.items()}
        for batch, rows in [(3, 4), (1, 1), (2, 30)]
    ]
    networks = torch.nn.ModuleList(filter(None, [listener, ending]))
    write_graph(folder / LISTENER, networks, step, examples, half)
