"""The visible people's recent speech, from the oracle's sidecar or from an estimator.

The feature has `visible`, [T, slots], and `activity`, [T, slots, 10] from 0 to 1 with lag 0 first.
One network reads every track and its outputs are summed, so the order of slots does not matter,
and the parameters are the same whatever the branch gets.
"""

import zlib
from collections.abc import Iterable
from typing import Literal, get_args

import numpy as np
import torch
from pydantic import PositiveInt
from torch import nn

from floorcast.models.branches._base import BaseBranch, BranchOptions, Shapes, Tensors
from floorcast.models.inputs import Source
from floorcast.store.arrays import Arrays
from floorcast.studies.oracle.branches import _controls
from floorcast.studies.oracle.branches._controls import People
from floorcast.studies.oracle.visible_people import visible_people
from floorcast.timeline.rows import LAGS

Evidence = Literal["nothing", "visibility", "pooled", "pooled-tracks", "tracks"]
Control = Literal["delayed", "time-shifted", "shuffled", "spliced"]


class PeopleOptions(BranchOptions):
    feature: str = "sidecar"
    gets: Evidence | Control = "tracks"
    width: PositiveInt = 64

    @property
    def inputs(self) -> list[str]:
        return [] if self.gets == "nothing" else [f"{self.feature}.{a}" for a in People._fields]

    @property
    def deployable(self) -> bool:
        return self.gets not in get_args(Control)

    def read(self, source: Source) -> Arrays:
        return dict(zip(self.inputs, self._given(source), strict=True)) if self.inputs else {}

    def figures(self, sources: Iterable[Source]) -> dict[str, float]:
        if self.deployable:
            return {}
        changed = [_controls.changed_rows(self._stored(s), self._given(s)) for s in sources]
        return {"changed_share": float(np.concatenate(changed).mean())} if changed else {}

    def _stored(self, source: Source) -> People:
        people = People(*(source[name] for name in self.inputs))
        if people.visible.ndim == 2:
            return people
        view = source.recording.views.index(source.view)
        return People(*(array[:, view] for array in people))

    def _given(self, source: Source) -> People:
        people, recording = self._stored(source), source.recording
        name = f"{recording.name},{source.view.name}"
        rng = np.random.default_rng([source.seed, zlib.crc32(name.encode())])
        match self.gets:
            case "delayed" if recording.speech and source.features[self.feature].kind == "sidecar":
                # Its slots are sorted anew in each row, so no person can be followed through them.
                slots = people.visible.shape[1]
                return People(**visible_people(recording, source.view, slots, _controls.DELAY_ROWS))
            case "delayed":
                return _controls.delayed(people, recording.labels(source.view).stretch)
            case "time-shifted":
                return _controls.time_shifted(people, recording.labels(source.view).stretch)
            case "shuffled":
                return _controls.shuffled(people, rng)
            case "spliced":
                return _controls.spliced(people, rng)
        return people


class Branch(BaseBranch):
    Options = PeopleOptions

    def __init__(self, options: PeopleOptions, shapes: Shapes) -> None:
        super().__init__(options, shapes)
        self.width = width = options.width
        self.each = nn.Sequential(
            nn.Linear(1 + LAGS, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.together = nn.Sequential(nn.Linear(width, width), nn.LayerNorm(width), nn.GELU())

    def tracks(self, inputs: Tensors) -> torch.Tensor:
        """All that the network sees: [B, T, tracks, 11], a count of people and their lags."""
        gets = self.options.gets
        if gets == "nothing":
            return inputs["valid"].new_zeros(*inputs["valid"].shape, 1, 1 + LAGS)
        visible, activity = (inputs[name] for name in self.options.inputs)
        visible = visible.unsqueeze(-1)
        tracks = torch.cat([visible, visible * activity * float(gets != "visibility")], dim=-1)
        if gets in ("pooled", "pooled-tracks"):
            pooled = tracks.sum(dim=2, keepdim=True)
            return pooled if gets == "pooled" else pooled * visible
        return tracks

    def forward(self, inputs: Tensors) -> torch.Tensor:
        tracks = self.tracks(inputs)
        return self.together((self.each(tracks) * (tracks[..., :1] > 0)).sum(dim=2))
