"""Get a residual ready to train: fit its read-out, and put that one's evidence in the examples."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from floorcast.models.branches._states import PHASES
from floorcast.models.branches.states import BASE_COMPONENTS, Branch
from floorcast.models.readout import FOLDS
from floorcast.models.ridge import SAMPLE_ROWS, Series, fit_readout
from floorcast.store.arrays import Arrays
from floorcast.timeline.rows import CLASSES
from floorcast.training.batches import Example
from floorcast.training.loop import to_tensors

BLOCK_ROWS = 512
ERROR_COMPONENTS = 20  # all there are: two classes are free at each horizon
GATED_ERRORS, GATING_COMPONENTS, GATED_WEIGHT = 6, 12, 0.5


def assign_folds(rows: Mapping[str, int]) -> dict[str, np.ndarray]:
    """Each row's fold, by recording. A lone recording is cut into consecutive parts."""
    if len(rows) == 1:
        return {name: (np.arange(n) * FOLDS // n).astype(np.int8) for name, n in rows.items()}
    return {name: np.full(rows[name], at % FOLDS, np.int8) for at, name in enumerate(sorted(rows))}


@torch.no_grad()
def fit_branch(
    branch: Branch, examples: Sequence[Example], recordings: Sequence[str], cross_validate: bool
) -> np.ndarray:
    """`examples` hold the frozen base's outputs, if there is one. Returns the folds' errors."""
    device = branch.base_centre.device
    if "base.hidden" in examples[0].inputs:
        hidden = _sample(examples, [example.inputs["base.hidden"] for example in examples])
        values, vectors = _principal(hidden, BASE_COMPONENTS)
        branch.base_centre.copy_(hidden.mean(0))
        branch.base_components.copy_(vectors * (values + 1e-4 * values[0] + 1e-12).rsqrt())
    groups: dict[object, list[Example]] = {}  # views that share their states are fitted as one
    for at, (name, example) in enumerate(zip(recordings, examples, strict=True)):
        groups.setdefault(at if branch.options.given == "base" else name, []).append(example)
    targets = _targets(branch, examples, list(groups.values()))

    def read(states: Any, index: int, rows: np.ndarray) -> torch.Tensor:
        return branch.part(torch.from_numpy(np.asarray(states[rows])).to(device).float(), index)

    errors = []
    for index, readout in enumerate(branch.readouts):
        series = [
            Series(
                partial(read, views[0].inputs[branch.reads], index),
                views[0].inputs["valid"],
                _counted(views),
                views[0].targets["fold"],
                own,
            )
            for views, own in zip(groups.values(), targets, strict=True)
        ]
        penalty = None if cross_validate else branch.options.penalty
        errors.append(fit_readout(readout, series, penalty))
    return np.mean(errors, axis=0)


def _targets(
    branch: Branch, examples: Sequence[Example], groups: list[list[Example]]
) -> list[torch.Tensor]:
    """The base's errors, and the main ones times the context.

    States need not say who the wearer is, so what they mean can turn on the base's own state.
    """
    classes = _sample(examples, [example.targets["classes"] for example in examples]).long()
    prior = torch.nn.functional.one_hot(classes, len(CLASSES)).float().mean(0)

    def errors(example: Example, rows: Any = slice(None)) -> torch.Tensor:
        truth = torch.tensor(example.targets["classes"][rows]).long()
        logits = example.inputs.get("base.logits")
        expected = prior if logits is None else torch.tensor(logits[rows]).softmax(-1)
        counted = torch.tensor(example.targets["counted"][rows])[..., None]
        return ((torch.nn.functional.one_hot(truth, len(CLASSES)) - expected) * counted).flatten(1)

    step = _step(examples)
    sample = torch.cat([errors(one, one.counted_rows[::step]) for one in examples])
    values, vectors = _principal(sample, ERROR_COMPONENTS)
    # Half-way to white: the near horizons' errors are small, but count as much.
    basis = vectors * ((values + 1e-6 * values[0]) * values[0] + 1e-20) ** -0.25
    gates = PHASES + GATING_COMPONENTS * ("base.hidden" in examples[0].inputs)

    def of_view(example: Example) -> torch.Tensor:
        plain, context = errors(example) @ basis, torch.from_numpy(context_of(branch, example))
        context[:, :PHASES] = (context[:, :PHASES] - context[:, :PHASES].mean(0)) * PHASES**0.5
        gated = plain[:, :GATED_ERRORS, None] * context[:, None, :gates]
        return torch.cat([plain, GATED_WEIGHT * gated.flatten(1)], 1)

    targets = [torch.stack([of_view(view) for view in views]).mean(0).half() for views in groups]
    rows = sum(int(_counted(views).sum()) for views in groups)
    mean = torch.stack([own.sum(0, dtype=torch.float32) for own in targets]).sum(0) / rows
    return [own.sub_(mean.half()) for own in targets]


@torch.no_grad()
def context_of(branch: Branch, example: Example) -> np.ndarray:
    phase, rows = example.inputs[branch.options.phase_input], len(example.stretch)
    hidden = example.inputs.get("base.hidden", np.zeros((rows, len(branch.base_centre)), "f4"))
    arrays = {branch.options.phase_input: np.array(phase), "base.hidden": np.array(hidden)}
    return branch.context(to_tensors(arrays, branch.base_centre.device)).cpu().numpy()


@torch.no_grad()
def held_out_evidence(branch: Branch, example: Example) -> np.ndarray:
    """Each row's evidence from the copy of the read-out that never saw its fold."""
    device, folds = branch.base_centre.device, example.targets["fold"]
    evidence = np.zeros((len(folds), branch.lift.in_features), np.float32)
    for fold in np.unique(folds) if branch.finds_anything else ():
        sums = torch.zeros(1, branch.state_width, device=device)
        for start in range(0, len(folds), BLOCK_ROWS):
            rows = np.arange(start, min(start + BLOCK_ROWS, len(folds)))
            block: Arrays = {n: example.inputs[n][rows][None] for n in (branch.reads, "valid")}
            found, sums = branch.evidence(to_tensors(block, device), sums, int(fold))
            own = folds[rows] == fold
            evidence[rows[own]] = found[0].cpu().numpy()[own]
    return evidence


def _counted(views: Sequence[Example]) -> np.ndarray:
    return np.any([view.targets["counted"].any(axis=1) for view in views], axis=0)


def _step(examples: Sequence[Example]) -> int:
    return max(1, sum(len(example.stretch) for example in examples) // (2 * SAMPLE_ROWS)) | 1


def _sample(examples: Sequence[Example], arrays: Sequence[np.ndarray]) -> torch.Tensor:
    step = _step(examples)
    parts = [array[one.counted_rows[::step]] for one, array in zip(examples, arrays, strict=True)]
    return torch.from_numpy(np.concatenate(parts)).float()


def _principal(sample: torch.Tensor, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The largest variances and their directions, with zeros where there are too few."""
    centred = sample - sample.mean(0)
    values, vectors = torch.linalg.eigh((centred.T @ centred).double() / len(sample))
    padding = (0, max(0, count - len(values)))
    values, vectors = (
        torch.nn.functional.pad(part.flip(-1)[..., :count], padding) for part in (values, vectors)
    )
    return values.clamp(min=0).float(), vectors.float()
