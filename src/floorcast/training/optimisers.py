"""The optimisers of one job, stepped as one."""

from typing import Any

import torch

from floorcast.training.task import BaseTask

MUON_LEAST_SIDE, MOMENTUM = 64, 0.95


class Muon(torch.optim.Optimizer):
    """In float32. PyTorch's insists on bfloat16, which some CPUs emulate a hundred times slower."""

    def __init__(self, groups: Any, weight_decay: float) -> None:
        super().__init__(groups, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for matrix in (own for own in group["params"] if own.grad is not None):
                mean = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
                update = matrix.grad.lerp(mean.lerp_(matrix.grad, 1 - MOMENTUM), MOMENTUM)
                size = 0.2 * max(matrix.shape) ** 0.5  # that of AdamW's updates
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.sub_(_orthogonalised(update), alpha=group["lr"] * size)


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """Nearly, by five Newton-Schulz steps with the coefficients of Jordan et al. 2024."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix


class Optimisers:
    """AdamW. With `muon`, the large matrices other than embeddings go to Muon, at the same rate."""

    def __init__(self, task: BaseTask) -> None:
        training = task.options.training
        embeddings = {m.weight for m in task.model.modules() if isinstance(m, torch.nn.Embedding)}

        def suits_muon(p: torch.nn.Parameter) -> bool:
            large = p.dim() == 2 and min(p.shape) >= MUON_LEAST_SIDE
            return training.muon and large and p not in embeddings

        def groups(muon: bool) -> list[dict[str, Any]]:
            return [
                {"params": chosen, "factor": factor}
                for parameters, factor in task.parameter_groups()
                if (chosen := [p for p in parameters if suits_muon(p) == muon])
            ]

        decay = training.weight_decay
        self._all: list[torch.optim.Optimizer] = []
        if plain := groups(muon=False):
            self._all.append(torch.optim.AdamW(plain, weight_decay=decay, fused=True))
        if matrices := groups(muon=True):
            self._all.append(Muon(matrices, decay))
        self.parameters = [p for group in plain + matrices for p in group["params"]]

    def step(self, learning_rate: float) -> None:
        for optimiser in self._all:
            for group in optimiser.param_groups:
                group["lr"] = learning_rate * group["factor"]
            optimiser.step()
            optimiser.zero_grad()

    def state(self) -> list[dict[str, Any]]:
        return [optimiser.state_dict() for optimiser in self._all]

    def restore(self, states: list[dict[str, Any]]) -> None:
        for optimiser, state in zip(self._all, states, strict=True):
            optimiser.load_state_dict(state)
