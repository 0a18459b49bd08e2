"""Checkpoints hold tensors only, and are read without running any code in them."""

import io
import warnings
from pathlib import Path
from typing import Any

import torch

from floorcast.errors import FloorcastError
from floorcast.formats.files import atomic
from floorcast.formats.lfs import refuse_pointer


def save_checkpoint(path: Path, content: Any) -> None:
    buffer = io.BytesIO()  # written to a path, the bytes would depend on the draft's name
    torch.save(content, buffer)
    with atomic(path) as draft:
        draft.write_bytes(buffer.getbuffer())


def load_checkpoint(path: Path) -> dict[str, Any]:
    refuse_pointer(path)
    try:
        with warnings.catch_warnings(action="ignore"):  # about the pickle's protocol
            content = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # damaged bytes raise almost anything in an unpickler
        cause = (
            "not a checkpoint of plain tensors; it is damaged, or holds code, which is never run"
        )
        raise FloorcastError(f"{path}: {cause}") from None
    if not isinstance(content, dict):
        raise FloorcastError(f"{path}: not a state_dict")
    return content


def load_strictly(module: torch.nn.Module, weights: dict[str, Any], source: object) -> None:
    try:
        module.load_state_dict(weights)
    except RuntimeError as error:
        cause = str(error).splitlines()[1].strip()
        raise FloorcastError(f"{source} does not fit the model: {cause}") from None
