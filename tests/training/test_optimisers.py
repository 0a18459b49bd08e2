import pytest
import torch

from floorcast.training.optimisers import Muon


@pytest.mark.parametrize("shape", [(24, 8), (8, 24)])
def test_muon_takes_pytorchs_steps(shape):
    torch.manual_seed(0)
    start = torch.randn(shape)
    ours, stock = (torch.nn.Parameter(start.clone()) for _ in range(2))
    optimisers = [
        Muon([{"params": [ours], "lr": 0.1}], 0.2),
        torch.optim.Muon([stock], 0.1, 0.2, adjust_lr_fn="match_rms_adamw"),
    ]
    for _ in range(5):
        ours.grad = stock.grad = torch.randn(shape)
        for optimiser in optimisers:
            optimiser.step()
    assert (ours - stock).norm() < 0.03 * (stock - start).norm()  # bfloat16's rounding
