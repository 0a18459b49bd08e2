"""The optimisers of one job, stepped as one."""

from typing import Any

import torch

from floorcast.training.task import BaseTask

MUON_LEAST_SIDE = 64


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
            muon = torch.optim.Muon(matrices, weight_decay=decay, adjust_lr_fn="match_rms_adamw")
            self._all.append(muon)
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
