"""An ONNX network with recurrent state: inputs `state.X` come back as outputs `next.X`."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from floorcast.errors import FloorcastError

Arrays = dict[str, np.ndarray]
SMALL_BYTES = 20_000_000  # a network up to this size is worth holding twice
_DTYPES = {"tensor(float)": np.float32, "tensor(int64)": np.int64}


def _open(network: bytes, threads: int, ones: Sequence[str] = ()) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_reuse = not ones  # a row's tensors are too small to be worth sharing
    for axis in ones:
        options.add_free_dimension_override_by_name(axis, 1)
    return onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])


class Graph:
    """Read-only, so any number of threads may call it."""

    def __init__(self, path: Path, threads: int, renamed: Mapping[str, str] | None = None) -> None:
        """`renamed` gives the file's own name for any input or output that has another."""
        network, ours = path.read_bytes(), {own: name for name, own in (renamed or {}).items()}
        try:
            self._session = _open(network, threads)
        except Exception as error:  # onnxruntime's errors share no narrower base class
            raise FloorcastError(f"{path}: not a whole ONNX model ({error})") from None
        declared = self._session.get_inputs()
        by_rows = any("rows" in each.shape for each in declared)
        self._small_network = network if by_rows and len(network) < SMALL_BYTES else None
        self.inputs = {ours.get(e.name, e.name): (e.name, _DTYPES[e.type]) for e in declared}
        self._outputs = [ours.get(each.name, each.name) for each in self._session.get_outputs()]
        self._state = {e.name: e.shape[1:] for e in declared if e.name.startswith("state.")}
        self._next = {name: name.replace("state.", "next.", 1) for name in self._state}
        self._by_row = next(each.name for each in declared if each.name not in self._state)

    @functools.cached_property
    def _one_row_session(self) -> onnxruntime.InferenceSession:
        """A live stream's step: with its shapes known, a quarter of the operations fold away."""
        if self._small_network is None:
            return self._session
        return _open(self._small_network, 1, ["batch", "rows"])

    def warm_up(self) -> object:
        """So that a stream's first push is as quick as the rest."""
        return self._one_row_session

    def new_state(self) -> Arrays:
        return {name: np.zeros((1, *shape), np.float32) for name, shape in self._state.items()}

    def run(self, inputs: Mapping[str, np.ndarray]) -> Arrays:
        feed = {own: np.asarray(inputs[name], dtype) for name, (own, dtype) in self.inputs.items()}
        session = self._one_row_session if feed[self._by_row].shape[:2] == (1, 1) else self._session
        return dict(zip(self._outputs, session.run(None, feed), strict=True))

    def step(self, inputs: Arrays, states: Sequence[Arrays]) -> Arrays:
        """Run a batch, one state for each of its members, and move the states on."""
        if len(states) == 1:
            outputs = self.run(inputs | states[0])
            states[0].update({name: outputs.pop(after) for name, after in self._next.items()})
            return outputs
        joined = {name: np.concatenate([s[name] for s in states]) for name in self._state}
        outputs = self.run(inputs | joined)
        for name in self._state:
            after = outputs.pop(self._next[name])
            for index, state in enumerate(states):
                state[name][0] = after[index]
        return outputs
