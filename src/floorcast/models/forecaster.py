"""Every forecaster: an optional base, named evidence branches, and a head that fuses them."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import nn

from floorcast import registry
from floorcast.errors import FloorcastError
from floorcast.models.branches._base import BaseBranch, BranchOptions, Shapes, Tensors
from floorcast.models.miniroad import BaseOptions, MiniRoad
from floorcast.models.recurrent import Recurrent
from floorcast.settings import Settings
from floorcast.timeline.rows import CLASSES, HORIZONS
from floorcast.voice.train.networks.exchange import Exchange
from floorcast.voice.train.networks.first_change import FirstChange
from floorcast.voice.train.networks.mirror import for_own_mode, lone_party_first

DENSE = HORIZONS * len(CLASSES)
DROPPED_ROWS = 16


class HeadOptions(Settings):
    width: int = 256
    recurrent_layers: int = 0
    dropout: float = 0.1
    events: bool = False  # also give `enter` and `yield`
    events_by_rule: bool = False  # see `floorcast.voice.train.networks.first_change`
    mirrored: bool = False  # see `floorcast.voice.train.networks.mirror`
    seat_notes: int = 0  # how many numbers the seats exchange; see `floorcast.voice.seats`


class ForecasterOptions(Settings):
    base: BaseOptions | None = None
    branches: dict[str, dict[str, Any]] = {}  # each has a `kind`, which defaults to its name
    head: HeadOptions = HeadOptions()

    @cached_property
    def branch_options(self) -> dict[str, BranchOptions]:
        return {
            name: self.branch_class(name).Options.parse(
                {key: value for key, value in table.items() if key != "kind"},
                f"model.branches.{name}",
            )
            for name, table in self.branches.items()
        }

    def branch_class(self, name: str) -> type[BaseBranch]:
        kind = self.branches[name].get("kind", name)
        return registry.find("branches", kind).Branch

    @property
    def branch_inputs(self) -> list[str]:
        return [name for options in self.branch_options.values() for name in options.inputs]

    @property
    def inputs(self) -> list[str]:
        seats = ["seats.seated"] if self.head.seat_notes else []
        return (self.base.inputs if self.base else []) + self.branch_inputs + seats

    @property
    def history(self) -> dict[str, int]:
        branches = self.branch_options.values()
        return {name: rows for options in branches for name, rows in options.history.items()}


class Outputs(NamedTuple):
    logits: torch.Tensor  # [B, T, 10, 3]
    events: torch.Tensor | None  # [B, T, 2] logits of enter and yield
    state: Tensors
    mirror: "Outputs | None" = None  # for the same view with its sides exchanged


class Head(nn.Module):
    def __init__(self, options: HeadOptions, size: int, residual: bool) -> None:
        super().__init__()
        width = options.width
        self.fuse = nn.Sequential(nn.Linear(size, width), nn.LayerNorm(width), nn.GELU())
        self.recurrent = nn.ModuleList(
            Recurrent(width, width) for _ in range(options.recurrent_layers)
        )
        exchanges = options.recurrent_layers + 1 if options.seat_notes else 0
        self.exchanges = nn.ModuleList(
            Exchange(width, options.seat_notes) for _ in range(exchanges)
        )
        self.dropout = nn.Dropout(options.dropout)
        self.mix = nn.Sequential(nn.Linear(width, width), nn.GELU())
        self.rule = FirstChange() if options.events and options.events_by_rule else None
        own_events = options.events and not options.events_by_rule
        self.out = nn.Linear(width, (DENSE + 2 * own_events) * (1 + options.mirrored))
        if residual:  # so that a fused model starts as exactly its base
            nn.init.zeros_(self.out.weight)
            nn.init.zeros_(self.out.bias)

    def forward(
        self, evidence: torch.Tensor, inputs: Tensors, state: Tensors, context: int
    ) -> tuple[torch.Tensor, Tensors]:
        def exchanged(hidden: torch.Tensor, index: int) -> torch.Tensor:
            if not self.exchanges:
                return hidden
            return self.exchanges[index](hidden, inputs["seats.seated"])

        hidden, after = exchanged(self.fuse(evidence), 0), {}
        for index, layer in enumerate(self.recurrent):
            states, after[f"head{index}"] = layer(self._drop(hidden), state[f"head{index}"])
            hidden = exchanged(hidden + states, index + 1)
        values = self.out(self.mix(self._drop(hidden[:, context:])))
        if self.rule is not None:
            dense = values.float().unflatten(-1, (-1, DENSE))
            events = self.rule(dense, inputs["activity.ages"][:, context:])
            values = torch.cat([dense, events], -1).flatten(-2)
        return values, after

    def _drop(self, hidden: torch.Tensor) -> torch.Tensor:
        """A recurrent layer would fill a unit in from the rows beside, so it goes for a while."""
        if not self.recurrent or not self.training:
            return self.dropout(hidden)
        kept = self.dropout(torch.ones_like(hidden[:, ::DROPPED_ROWS]))
        return hidden * kept.repeat_interleave(DROPPED_ROWS, dim=1)[:, : hidden.shape[1]]


class Forecaster(nn.Module):
    def __init__(self, options: ForecasterOptions, shapes: Shapes) -> None:
        super().__init__()
        if not options.base and not options.branches:
            raise FloorcastError("a model needs a base or a branch")
        if options.head.mirrored and (options.base or "mode.group" not in options.inputs):
            raise FloorcastError("a mirrored head needs the timing branch, and takes no base")
        if (options.head.seat_notes or options.head.events_by_rule) and not options.head.mirrored:
            raise FloorcastError("`seat_notes` and `events_by_rule` need a mirrored head")
        self.options = options
        self.base = MiniRoad(options.base, shapes) if options.base else None
        if options.base:
            shapes = {
                **shapes,
                "base.layer1": (options.base.embedding,),
                "base.hidden": (options.base.hidden,),
                "base.logits": (HORIZONS, len(CLASSES)),
            }
        for name in set(options.branch_inputs) - set(shapes):
            if name.startswith("base."):
                raise FloorcastError(
                    f"a branch reads {name}, which this model's base does not give"
                )
        self.branches = nn.ModuleDict(
            {
                name: options.branch_class(name)(branch, shapes)
                for name, branch in options.branch_options.items()
            }
        )
        size = sum(branch.width for branch in self.branches.values())  # type: ignore[misc]
        self.head = Head(options.head, size, self.base is not None) if size else None

    @property
    def state_widths(self) -> dict[str, int]:
        layers = len(self.head.recurrent) if self.head else 0
        widths = {f"head{index}": 2 * self.options.head.width for index in range(layers)}
        return widths | ({"base": self.options.base.hidden} if self.options.base else {})

    def forward(
        self, inputs: Tensors, state: Mapping[str, torch.Tensor] | None = None, context: int = 0
    ) -> Outputs:
        """Inputs are [B, context + T, ...]; the context only warms the state up.

        Where `inputs["valid"]` is 0, a model with a base gives its base's forecast.
        """
        like = inputs["valid"]
        after = {name: like.new_zeros(len(like), n) for name, n in self.state_widths.items()}
        after |= state or {}
        if "base.logits" in inputs:  # a frozen base's outputs, computed once
            inputs = inputs | {"base.logits": inputs["base.logits"][:, context:]}
        elif self.base is not None:
            inputs = inputs | self.base(inputs, after["base"], context)
            after["base"] = inputs["base.state"][:, -1]
        if self.head is None:
            return Outputs(inputs["base.logits"], None, after)
        mirrored = self.options.head.mirrored
        seen = lone_party_first(inputs) if mirrored else inputs
        evidence = torch.cat([branch(seen) for branch in self.branches.values()], dim=-1)
        values, head_state = self.head(evidence, inputs, after, context)
        mirror = None
        if mirrored:
            values, other = for_own_mode(values, inputs["mode.group"][:, context:])
            mirror = Outputs(*self._split(other), {})
        logits, events = self._split(values)
        if self.base is not None:
            logits = inputs["base.logits"] + logits * like[:, context:, None, None]
        return Outputs(logits, events, after | head_state, mirror)

    def _split(self, values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor | None]:
        logits = values[..., :DENSE].unflatten(-1, (HORIZONS, len(CLASSES)))
        return logits, values[..., DENSE:] if self.options.head.events else None
