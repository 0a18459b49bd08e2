"""A forecaster: an optional base, named evidence branches, and a head that fuses them."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

import torch
from pydantic import SerializeAsAny, field_validator
from torch import nn

from floorcast import registry
from floorcast.errors import FloorcastError
from floorcast.models.bases._base import BaseOptions, base_options, make_base
from floorcast.models.branches import states
from floorcast.models.branches._base import BaseBranch, BranchOptions, Shapes, Tensors
from floorcast.models.recurrent import Recurrent, drop_in_runs
from floorcast.settings import Settings
from floorcast.timeline.rows import CLASSES, HORIZONS

DENSE = HORIZONS * len(CLASSES)


class HeadOptions(Settings):
    width: int = 256
    recurrent_layers: int = 0
    dropout: float = 0.1
    events: bool = False  # also give `enter` and `yield`


class ForecasterOptions(Settings):
    base: SerializeAsAny[BaseOptions] | None = None
    branches: dict[str, dict[str, Any]] = {}  # each has a `kind`, which defaults to its name
    head: HeadOptions = HeadOptions()

    @field_validator("base", mode="before")
    @classmethod
    def _of_its_kind(cls, table: Any) -> Any:
        return base_options(table) if isinstance(table, dict) else table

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
        return (self.base.inputs if self.base else []) + self.branch_inputs

    @property
    def history(self) -> dict[str, int]:
        branches = self.branch_options.values()
        return {name: rows for options in branches for name, rows in options.history.items()}


class Outputs(NamedTuple):
    logits: torch.Tensor  # [B, T, 10, 3]
    events: torch.Tensor | None  # [B, T, 2] logits of enter and yield
    state: Tensors

    @classmethod
    def split(cls, values: torch.Tensor, state: Tensors) -> "Outputs":
        logits = values[..., :DENSE].unflatten(-1, (HORIZONS, len(CLASSES)))
        return cls(logits, values[..., DENSE:] if values.shape[-1] > DENSE else None, state)


class Head(nn.Module):
    def __init__(self, options: HeadOptions, size: int, residual: bool) -> None:
        super().__init__()
        width = options.width
        self.fuse = nn.Sequential(nn.Linear(size, width), nn.LayerNorm(width), nn.GELU())
        self.recurrent = nn.ModuleList(
            Recurrent(width, width) for _ in range(options.recurrent_layers)
        )
        self.dropout = nn.Dropout(options.dropout)
        self.mix = nn.Sequential(nn.Linear(width, width), nn.GELU())
        self.out = nn.Linear(width, DENSE + 2 * options.events)
        if residual:  # so that a fused model starts as exactly its base
            nn.init.zeros_(self.out.weight)
            nn.init.zeros_(self.out.bias)

    def forward(
        self, evidence: torch.Tensor, state: Tensors, context: int, added: Any = 0
    ) -> tuple[torch.Tensor, Tensors]:
        hidden, after = self.fuse(evidence) + added, {}
        drop = partial(drop_in_runs, self.dropout) if self.recurrent else self.dropout
        for index, layer in enumerate(self.recurrent):
            outputs, after[f"head{index}"] = layer(drop(hidden), state[f"head{index}"])
            hidden = hidden + outputs
        return self.out(self.mix(drop(hidden[:, context:]))), after


class Forecaster(nn.Module):
    def __init__(self, options: ForecasterOptions, shapes: Shapes) -> None:
        super().__init__()
        if not options.base and not options.branches:
            raise FloorcastError("a model needs a base or a branch")
        self.options = options
        self.base = make_base(options.base, shapes) if options.base else None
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
        self.branches = nn.ModuleDict()
        for name, own in options.branch_options.items():
            kind = options.branch_class(name)
            if not issubclass(kind, states.Branch):
                self.branches[name] = kind(own, shapes)
                continue
            with torch.random.fork_rng([]):  # the rest starts as it would without this branch
                width = DENSE if options.base else options.head.width
                self.branches[name] = kind(own, shapes, width)  # type: ignore[arg-type]
        size = sum(branch.width for branch in self._joined)
        needs_head = size or not options.base or (options.head.events and options.branches)
        self.head = Head(options.head, size or 1, self.base is not None) if needs_head else None

    @property
    def residuals(self) -> dict[str, states.Branch]:
        return {name: b for name, b in self.branches.items() if isinstance(b, states.Branch)}

    @property
    def _joined(self) -> list[Any]:
        return [b for b in self.branches.values() if not isinstance(b, states.Branch)]

    @property
    def state_widths(self) -> dict[str, int]:
        layers = len(self.head.recurrent) if self.head else 0
        widths = {f"head{index}": 2 * self.options.head.width for index in range(layers)}
        widths |= {f"{name}_means": b.state_width for name, b in self.residuals.items()}
        return widths | ({"base": self.base.state_width} if self.base else {})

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
            after["base"] = inputs["base.next"]
        added = [self._residual(name, inputs, after) for name in self.residuals]
        changes, events = [], None
        if self.head is not None:
            evidence = [branch(inputs) for branch in self._joined] or [like[..., None]]
            hidden = 0 if self.base else sum(added)
            values, head_state = self.head(torch.cat(evidence, -1), after, context, hidden)
            logits, events, after = Outputs.split(values, after | head_state)
            if self.base is None:
                return Outputs(logits, events, after)
            changes.append(logits)
        changes += [Outputs.split(own[:, context:], after).logits for own in added]
        logits = inputs["base.logits"]
        for change in changes:
            logits = logits + change * like[:, context:, None, None]
        return Outputs(logits, events, after)

    def _residual(self, name: str, inputs: Tensors, state: Tensors) -> torch.Tensor:
        """Training gives what is fixed as inputs. Moves `state` on."""
        branch, means = self.residuals[name], f"{name}_means"
        evidence, context = inputs.get(f"evidence.{name}"), inputs.get(f"context.{name}")
        if evidence is None:
            evidence, state[means] = branch.evidence(inputs, state[means])
        return branch(evidence, branch.context(inputs) if context is None else context)
