"""The detector and the prosody network as one ONNX graph."""

from pathlib import Path

import torch

from floorcast.frontend.logmel import BANDS, SILENCE
from floorcast.models.branches._base import Tensors
from floorcast.timeline.rows import TICKS
from floorcast.training.onnx_graph import split_state, write_graph
from floorcast.voice.stages.voice_activity import FILE
from floorcast.voice.train.networks.prosody import ProsodyNetwork
from floorcast.voice.train.networks.voice_activity import VoiceActivityDetector

SURE = 4.0  # no phrase sounds complete more surely than this logit


def export_sound(
    detector: VoiceActivityDetector, prosody: ProsodyNetwork | None, folder: Path, half: bool
) -> None:
    """Without a prosody network, no phrase sounds more complete than another."""
    shapes = dict(detector.state_shapes)
    if prosody is not None:
        shapes |= {name: (2, *shape) for name, shape in prosody.state_shapes.items()}

    def step(tensors: Tensors) -> Tensors:
        inputs, state = split_state(tensors)
        mel = inputs["mel"].transpose(1, 2) - SILENCE
        logits, after = detector(mel, state)
        speech = logits.sigmoid()
        complete = torch.zeros_like(speech[..., :2])
        if prosody is not None:
            by_channel = {name: state[name].flatten(0, 1) for name in prosody.state_shapes}
            complete, by_channel = prosody(mel.flatten(0, 1), speech.flatten(0, 1), by_channel)
            complete = complete.reshape(mel.shape[0], 2, -1, 2)
            after |= {name: value.reshape(-1, *shapes[name]) for name, value in by_channel.items()}
        return {
            "ticks": speech.permute(0, 2, 3, 1),
            "prosody": complete.transpose(1, 2).clamp(-SURE, SURE),
            **{f"next.{name}": value for name, value in after.items()},
        }

    generator = torch.Generator().manual_seed(0)
    examples = [
        {"mel": SILENCE + 5 * torch.rand(batch, rows, 2, TICKS, BANDS, generator=generator)}
        | {f"state.{k}": torch.zeros(batch, *shape) for k, shape in shapes.items()}
        for batch, rows in [(3, 4), (1, 1), (2, 30)]
    ]
    networks = torch.nn.ModuleList(filter(None, [detector, prosody]))
    write_graph(folder / FILE, networks, step, examples, half)
