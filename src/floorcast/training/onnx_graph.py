"""Write a network as ONNX, and check the file against PyTorch."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch

from floorcast.errors import FloorcastError
from floorcast.models.branches._base import Tensors
from floorcast.runtime.graph import Graph

TOLERANCE = 1e-4


class _Flat(torch.nn.Module):
    def __init__(
        self, model: torch.nn.Module, step: Callable[[Tensors], Tensors], names: list[str]
    ) -> None:
        super().__init__()
        self.model, self.step, self.names = model, step, names

    def forward(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(self.step(dict(zip(self.names, tensors, strict=True))).values())


@torch.no_grad()
def write_graph(
    path: Path,
    model: torch.nn.Module,
    step: Callable[[Tensors], Tensors],
    examples: Sequence[Tensors],
    half: bool = False,
) -> None:
    """Trace `step` on the first example and check it on all, which should differ in size.

    Inputs are [B, T, ...], and `state.X`, [B, ...]. Outputs are [B, T, ...], and `next.X`. With
    `half`, the model's weights are rounded to 16 bits and stored so; it still computes in 32.
    """
    model.cpu().eval()
    if half:
        for weights in model.parameters():
            weights.copy_(weights.half())
    names = list(examples[0])
    axes = {n: {0: "batch"} if n.startswith("state.") else {0: "batch", 1: "rows"} for n in names}
    with warnings.catch_warnings(), torch.enable_grad():  # which keeps fused attention out
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _Flat(model, step, names).eval(),
            tuple(examples[0].values()),
            str(path),
            input_names=names,
            output_names=list(step(examples[0])),
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,  # the newer exporter fixes a GRU's length at the example's
        )
    if half:
        _store_halves(path)
    graph = Graph(path, threads=1)
    for example in examples:
        outputs = graph.run({name: tensor.numpy() for name, tensor in example.items()})
        for name, expected in step(example).items():
            if not np.allclose(outputs[name], expected.numpy(), TOLERANCE, TOLERANCE):
                raise FloorcastError(f"the ONNX output {name} differs from PyTorch's")


def _store_halves(path: Path) -> None:
    """Each tensor that loses nothing by it. The runtime widens them once, on loading."""
    network = onnx.load(path)
    for tensor in network.graph.initializer:
        values, name = onnx.numpy_helper.to_array(tensor), tensor.name
        if values.dtype == np.float32 and np.array_equal(values, np.float16(values)):
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            widen = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            network.graph.node.insert(0, widen)
    path.write_bytes(network.SerializeToString())


def split_state(tensors: Tensors) -> tuple[Tensors, Tensors]:
    state = {k.removeprefix("state."): v for k, v in tensors.items() if k.startswith("state.")}
    return {k: v for k, v in tensors.items() if not k.startswith("state.")}, state
