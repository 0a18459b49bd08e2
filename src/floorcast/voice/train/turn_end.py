"""Add the turn-end model to an exported model: a ridge read-out of frozen Whisper-tiny states.

The recorded calls are few, so each is left out in turn. The fusion is fitted on those out-of-fold
outputs, and each fold's weights are kept so that the calls can still be scored fairly.
"""

import shutil
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from transformers import WhisperModel

from floorcast.features._pretrained import load_weights
from floorcast.formats.files import atomic, read_json, write_json
from floorcast.runtime.manifest import INDEX
from floorcast.runtime.model import Model
from floorcast.training.jobs import Workers
from floorcast.voice.completeness import FILE, FOLDS, WINDOW
from floorcast.voice.fusion import fit_change
from floorcast.voice.stages.turn_end import FUSION
from floorcast.voice.train.networks.speech_encoder import SpeechEncoder
from floorcast.voice.train.pauses import call_sides
from floorcast.voice.train.peer_evidence import at_pauses, peer_evidence
from floorcast.voice.train.turn_end_examples import ENCODER, Examples, examples

WHISPER = "openai/whisper-tiny"
SHARES = {"spoken": 0.4, "read": 0.2, "calls": 0.4}
PENALTY = 2.0
PRIOR = np.array([0.5, 1, 0.3, 0.3, 0])  # of the fusion's weights
# Smart Turn adds nothing, but a builder's own outside score may, so it keeps some weight.
LEAST = np.array([0, 0, 0, 0.3, -np.inf])
HORIZONS_TIMING = 0.5


def add_turn_end(model: Path, calls: Path, work: Path, workers: Workers) -> None:
    if not (work / ENCODER).exists():
        export_encoder(load_weights(WhisperModel, WHISPER, torch.float32).encoder, work / ENCODER)
    found = examples(calls, work, workers)
    readouts = fit_readouts(found)
    _write_network(onnx.load(work / ENCODER), readouts.pop(""), model / FILE)
    sides, given = list(call_sides(calls)), {}
    with tempfile.TemporaryDirectory() as folder:
        for name, readout in readouts.items():
            fold = Model(fold_model(model, Path(folder, name), readout, PRIOR))
            given[name] = [
                (at_pauses(fold, side, *peer_evidence(side, work / "peers")), side.pauses)
                for side in sides
                if side.call == name and side.pauses
            ]

    def fusion(without: str) -> np.ndarray:
        own = [pair for name in given if name != without for pair in given[name]]
        inputs = np.concatenate([rows.extras["fusion_inputs"] for rows, _ in own])
        return fit_fusion(inputs, np.array([p.other_next for _, pauses in own for p in pauses]))

    with atomic(model / FOLDS) as draft:
        np.savez(draft, **{n: np.float32([*fusion(n), *own]) for n, own in readouts.items()})  # type: ignore[arg-type]
    _set_fusion(model, fusion(""))


@torch.no_grad()
def export_encoder(encoder: torch.nn.Module, path: Path) -> None:
    """In 7 bits: with 8, processors without VNNI would overflow and give other results."""
    with tempfile.TemporaryDirectory() as folder, atomic(path) as draft, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        names: Any = {"input_names": ["sound"], "output_names": ["states"]}
        network, whole = SpeechEncoder(encoder, WINDOW).eval(), Path(folder, "whole.onnx")
        torch.onnx.export(
            network, (torch.rand(1, WINDOW),), whole, opset_version=17, dynamo=False, **names
        )
        quantize_dynamic(whole, draft, ["MatMul"], True, True, QuantType.QInt8)


def fit_readouts(found: dict[str, Examples]) -> dict[str, np.ndarray]:
    """Weights and then a bias, without each call, and under "" with all. They give log-odds."""
    calls = found["calls"]
    states = calls.states.astype(float)
    spread = states.std(axis=0) + 1e-3

    def moments(own: Examples) -> np.ndarray:
        """Each source is centred alone, so that what tells the sources apart is not learned."""
        both = np.column_stack([own.states / spread, own.ended / own.ended.std()])
        return np.cov(both, rowvar=False)

    rendered = sum(SHARES[name] * moments(own) for name, own in found.items() if name != "calls")
    readouts, scores = {}, np.zeros(len(states))
    for name in ["", *np.unique(calls.origin).tolist()]:
        kept = calls.origin != name
        total = rendered + SHARES["calls"] * moments(Examples(*(part[kept] for part in calls)))
        ridged = total[:-1, :-1] + PENALTY * np.eye(len(spread))
        weights = np.linalg.solve(ridged, total[:-1, -1]) / spread
        readouts[name] = np.append(weights, -states[kept].mean(axis=0) @ weights)
        scores[~kept] = states[~kept] @ weights + readouts[name][-1]
    (slope,) = fit_change(scores[:, None], 0 * scores, calls.ended, spread=10)
    return {name: slope * readout for name, readout in readouts.items()}


def fit_fusion(inputs: np.ndarray, ended: np.ndarray) -> np.ndarray:
    """Sound and timing must be calibrated alone. What may be absent is then fitted on top."""
    weights = np.zeros(len(FUSION))
    for names in (("pair_timing", "sound", "offset"), ("punctuation",), ("outside",)):
        own = [FUSION.index(name) for name in names]
        alone = weights * np.isin(FUSION, ("punctuation", "outside"), invert=True)
        logits = inputs @ alone + inputs[:, own] @ PRIOR[own]
        weights[own] = PRIOR[own] + fit_change(inputs[:, own], logits, ended, spread=0.5)
    return weights.clip(LEAST).round(2)


def fold_model(model: Path, folder: Path, readout: np.ndarray, fusion: np.ndarray) -> Path:
    """A copy of the model, with other weights at the end of a turn."""
    shutil.copytree(model, folder)
    network = onnx.load(folder / FILE)
    del network.graph.node[-1], network.graph.initializer[-2:]
    _write_network(network, readout, folder / FILE)
    _set_fusion(folder, fusion)
    return folder


def _write_network(network: onnx.ModelProto, readout: np.ndarray, path: Path) -> None:
    graph, helper = network.graph, onnx.helper
    parts = {"readout": readout[:-1, None], "readout_bias": readout[-1:]}
    graph.initializer.extend(
        onnx.numpy_helper.from_array(v.astype("f4"), n) for n, v in parts.items()
    )
    graph.node.append(helper.make_node("Gemm", ["states", *parts], ["complete"]))
    graph.output[0].CopyFrom(
        helper.make_tensor_value_info("complete", onnx.TensorProto.FLOAT, [1, 1])
    )
    with atomic(path) as draft:
        draft.write_bytes(network.SerializeToString())


def _set_fusion(model: Path, fusion: np.ndarray) -> None:
    manifest = read_json(model / INDEX)
    weights = dict(zip(FUSION, np.round(fusion.astype(float), 2).tolist(), strict=True))
    manifest["stages"]["turn-end"] = weights | {"pair_horizons": HORIZONS_TIMING}
    write_json(model / INDEX, manifest)
