"""Frozen Hugging Face models: loading them whole, and telling their weights apart."""

import contextlib
import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field
from safetensors import SafetensorError
from transformers import AutoTokenizer
from transformers.utils import logging

from floorcast.errors import FloorcastError
from floorcast.features._base import BaseExtractor
from floorcast.models.devices import choose_device
from floorcast.settings import Settings
from floorcast.store.store import Store

SAMPLES_PER_TENSOR = 4096


def later_setting(default: int, **bounds: Any) -> Any:
    """At its default it stays out of the key, so that stored states keep theirs."""
    return Field(default=default, exclude_if=lambda value: value == default, **bounds)


def check_layers(name: str, config: Any, layers: int) -> None:
    """The embeddings count as a layer."""
    if layers > (most := config.get_text_config().num_hidden_layers + 1):
        raise FloorcastError(f"{name} has {most} layers; lower `layers`")


class PretrainedOptions(Settings):
    model: str  # a name on the Hugging Face hub, or a folder
    precision: Literal["float32", "bfloat16"] | None = None  # by default bfloat16 on a GPU
    weights: str | None = Field(default=None, exclude=True)  # the fingerprint that they must have


class PretrainedExtractor(BaseExtractor):
    """An extractor around one frozen model, which an exported model names but does not copy."""

    def __init__(self, options: Any, device: str | None = None) -> None:
        self.device = choose_device(device)
        precision = options.precision or ("bfloat16" if self.device.type == "cuda" else "float32")
        super().__init__(options.model_copy(update={"precision": precision}), device)
        self.dtype: torch.dtype = getattr(torch, precision)
        with self.enough_memory():
            self.model = self.load().to(self.device).eval().requires_grad_(False)
        self.weights = fingerprint(self.model)
        if options.weights not in (None, self.weights):
            raise FloorcastError(
                f"{options.model} has other weights than those that this model was trained with"
            )

    def load(self) -> Any:
        """The model, in `self.dtype`."""
        raise NotImplementedError

    def identity(self, store: Store) -> dict[str, Any]:
        return {"weights": self.weights}

    def export(self, folder: Path) -> dict[str, Any]:
        local = Path(self.options.model)
        model = str(local.resolve()) if local.is_dir() else self.options.model
        return super().export(folder) | {"model": model, "weights": self.weights}

    def stored(self, values: torch.Tensor) -> np.ndarray:
        """Values from bfloat16 are kept as float16, which has all of their digits."""
        if self.dtype == torch.bfloat16:
            largest = torch.finfo(torch.float16).max
            values = values.float().clamp(-largest, largest).half()
        return values.cpu().numpy()

    @contextlib.contextmanager
    def enough_memory(self) -> Iterator[None]:
        try:
            yield
        except torch.OutOfMemoryError:
            raise FloorcastError(
                f"the GPU has too little free memory for {self.options.model}; free some, lower "
                "`batch`, or use --device cpu. Finished recordings are kept"
            ) from None


def load_pretrained(kind: Any, name: str, **options: Any) -> Any:
    """`kind.from_pretrained`, quietly, with a one-line error. It never runs a repository's code."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    if not sys.stderr.isatty():
        logging.disable_progress_bar()
    try:
        return kind.from_pretrained(name, trust_remote_code=False, **options)
    except torch.OutOfMemoryError:
        raise
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise FloorcastError(
            f"cannot load {name}; give a hub name or a folder with --set model=...: {cause}"
        ) from None
    finally:
        logging.set_verbosity(verbosity)


def load_weights(kind: Any, name: str, dtype: torch.dtype, **options: Any) -> Any:
    """`transformers` fills missing tensors with random numbers; here they are an error."""
    model, report = load_pretrained(kind, name, dtype=dtype, output_loading_info=True, **options)
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("lm_head.")):
        raise FloorcastError(f"{name} lacks {len(missing)} of its tensors, such as {missing[0]}")
    return model


def load_tokenizer(name: str) -> Any:
    tokenizer = load_pretrained(AutoTokenizer, name)
    if not tokenizer.encode("a word", add_special_tokens=False):  # made up, for lack of files
        raise FloorcastError(f"{name} has no tokenizer files")
    return tokenizer


def fingerprint(model: torch.nn.Module) -> str:
    """A hash of samples of every tensor: the same on any device, precision and library version."""
    hashes = []
    for parameter in model.parameters():
        sample = parameter.flatten()[:: 1 + parameter.numel() // SAMPLES_PER_TENSOR]
        hashes.append(hashlib.sha256(sample.bfloat16().float().cpu().numpy().tobytes()).digest())
    return hashlib.sha256(b"".join(sorted(hashes))).hexdigest()[:16]
