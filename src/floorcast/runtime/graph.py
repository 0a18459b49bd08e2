"""An ONNX network with recurrent state: inputs `state.X` come back as outputs `next.X`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from floorcast.errors import FloorcastError

Arrays = dict[str, np.ndarray]
_DTYPES = {"tensor(float)": np.float32, "tensor(int64)": np.int64}


class Graph:
    """Read-only, so any number of threads may call it."""

    def __init__(self, path: Path, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(
                path.read_bytes(), options, ["CPUExecutionProvider"]
            )
        except OSError:
            raise
        except Exception as error:  # onnxruntime's errors share no narrower base class
            raise FloorcastError(f"{path}: not a whole ONNX model ({error})") from None
        declared = self._session.get_inputs()
        self.inputs = {each.name: _DTYPES[each.type] for each in declared}
        self.outputs = [each.name for each in self._session.get_outputs()]
        self._state = {e.name: e.shape[1:] for e in declared if e.name.startswith("state.")}

    def new_state(self) -> Arrays:
        return {name: np.zeros((1, *shape), np.float32) for name, shape in self._state.items()}

    def run(self, inputs: Mapping[str, np.ndarray]) -> Arrays:
        feed = {name: np.asarray(inputs[name], dtype) for name, dtype in self.inputs.items()}
        return dict(zip(self.outputs, self._session.run(self.outputs, feed), strict=True))

    def step(self, inputs: Arrays, states: Sequence[Arrays]) -> Arrays:
        """Run a batch, one state for each of its members, and move the states on."""
        joined = {name: np.concatenate([state[name] for state in states]) for name in self._state}
        outputs = self.run(inputs | joined)
        for name in self._state:
            for state, after in zip(states, outputs.pop(f"next{name[5:]}"), strict=True):
                state[name][0] = after
        return outputs
