"""Test that a feature, a branch or a base leaves the past unchanged when the future changes."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

from floorcast.errors import FloorcastError
from floorcast.features._base import BaseExtractor
from floorcast.formats.media import Picture
from floorcast.frontend.media_rows import PICTURES_PER_ROW, KnownWord, MediaRows
from floorcast.frontend.resample import ROW_SAMPLES
from floorcast.models.bases._base import BaseNetwork
from floorcast.models.branches._base import BaseBranch, Shapes
from floorcast.store.arrays import Arrays
from floorcast.training.batches import Example
from floorcast.training.loop import to_tensors

ROWS, CUTS = 48, (1, 13, 30)
TOLERANCE = 1e-4
Outputs = Callable[[np.ndarray, list[int]], Arrays]  # from each row's seed, in blocks of these rows


def check_causal(
    part: type, options: Mapping[str, Any] | None = None, shapes: Shapes | None = None
) -> None:
    """Raise `FloorcastError` if `part`, on random input, looks ahead or depends on its blocks.

    A branch or a base needs `shapes`: that of one row of each of its inputs.
    """
    if not issubclass(part, BaseExtractor | BaseBranch | BaseNetwork):
        raise FloorcastError(f"{part.__name__} is no feature, branch or base")
    needed = {"inputs": list(shapes or ())} if issubclass(part, BaseNetwork) else {}
    settings = part.Options.parse(needed | dict(options or {}), part.__name__)
    if issubclass(part, BaseExtractor):
        outputs = _of_feature(part(settings, "cpu"))
    else:
        for name in set(settings.inputs) - set(shapes or ()):  # type: ignore[attr-defined]
            raise FloorcastError(f"give the shape of one row of {name} in `shapes`")
        outputs = _of_network(part(settings, shapes or {}), shapes or {})
    seeds = np.arange(ROWS)
    whole = outputs(seeds, [ROWS])
    for cut in CUTS:
        changed = outputs(seeds + ROWS * (seeds >= cut), [ROWS])
        if found := _difference(whole, changed, cut):
            raise FloorcastError(f"{part.__name__} looks ahead: {found} when rows from {cut} do")
    if found := _difference(whole, outputs(seeds, np.diff([0, *CUTS, ROWS]).tolist()), ROWS):
        raise FloorcastError(f"{part.__name__} would differ live: {found} with the blocks' size")


def _difference(first: Arrays, second: Arrays, rows: int) -> str:
    for name in first:
        same = np.isclose(first[name][:rows], second[name][:rows], TOLERANCE, TOLERANCE)
        if not same.all():
            return f"row {np.argwhere(~same)[0, 0]} of its {name} changes"
    return ""


def _in_blocks(sizes: list[int], step: Callable[[np.ndarray], Arrays]) -> Arrays:
    parts = [step(rows) for rows in np.split(np.arange(ROWS), np.cumsum(sizes)[:-1])]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _of_feature(extractor: BaseExtractor) -> Outputs:
    if type(extractor).step is BaseExtractor.step:
        raise FloorcastError(f"{type(extractor).__name__} has no `step`, so it cannot be checked")

    def outputs(seeds: np.ndarray, sizes: list[int]) -> Arrays:
        state = extractor.new_state()

        def step(rows: np.ndarray) -> Arrays:
            rngs = list(map(np.random.default_rng, seeds[rows]))
            sound = [rng.random() * rng.uniform(-1, 1, (2, ROW_SAMPLES)) for rng in rngs]
            shape = (PICTURES_PER_ROW * extractor.sees, 72, 128, 3)
            pixels = np.concatenate([rng.integers(256, size=shape, dtype=np.uint8) for rng in rngs])
            words = [KnownWord(row, "others", f"word{seeds[row]}") for row in rows.tolist()]
            pictures = list(map(Picture.from_rgb, pixels))
            media = MediaRows(int(rows[0]), np.hstack(sound, dtype=np.float32), pictures, words)
            return extractor.step(media, state)

        return _in_blocks(sizes, step)

    return outputs


def _of_network(network: Any, shapes: Shapes) -> Outputs:
    with torch.no_grad():
        for parameter in network.parameters():  # a layer that starts at zero would hide a leak
            parameter += 0.05 * torch.randn_like(parameter)
    network.eval()

    @torch.no_grad()
    def outputs(seeds: np.ndarray, sizes: list[int]) -> Arrays:
        rngs = list(map(np.random.default_rng, seeds))
        inputs = {name: np.array([rng.random(shapes[name]) for rng in rngs]) for name in shapes}
        example = Example(inputs | {"valid": np.ones(ROWS)}, {}, np.zeros(ROWS))
        state = [torch.zeros(1, getattr(network, "state_width", 0))]

        def step(rows: np.ndarray) -> Arrays:
            history = getattr(network.options, "history", {})
            given = to_tensors(example.take(example.inputs, rows[None], history), state[0].device)
            if isinstance(network, BaseBranch):
                return {"output": network(given)[0].numpy()}
            found = network(given, state[0])
            state[0] = found.pop("base.next")
            return {name: tensor[0].numpy() for name, tensor in found.items()}

        return _in_blocks(sizes, step)

    return outputs
