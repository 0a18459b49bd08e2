"""Where torch works."""

import torch

from floorcast.errors import FloorcastError


def choose_device(name: str | None) -> torch.device:
    """The device named, or a GPU if there is one."""
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if name.partition(":")[0] not in ("cpu", "cuda", "mps"):
        raise FloorcastError(f"the device is cpu, cuda or mps, not {name}")
    if name.startswith("cuda") and not torch.cuda.is_available():
        raise FloorcastError("the device cuda was asked for, but torch finds no GPU")
    return torch.device(name)
