"""The bundled forecaster: one pass gives a group view's forecast and its pair view's.

A pair view is a group view with the sides swapped: one person, the lone party, faces all the rest
in both. With that person first and outputs for each mode, the whole network has one problem.
"""

from collections.abc import Mapping

import torch
from torch import nn

from floorcast.frontend.memory import INTERACTION_SWAPPED
from floorcast.models.branches._base import Shapes, Tensors
from floorcast.models.forecaster import DENSE, ForecasterOptions, HeadOptions, Outputs
from floorcast.models.recurrent import Recurrent, drop_in_runs
from floorcast.voice.stages import speaker_slots
from floorcast.voice.train.networks.exchange import Exchange
from floorcast.voice.train.networks.first_change import FirstChange

SWAPPED = {  # each input's axis of sides, and its order from the other side
    "activity.ticks": (3, [1, 0]),
    "activity.memory": (3, [1, 0, 2]),
    "activity.interaction": (3, INTERACTION_SWAPPED),
    "activity.ages": (3, [1, 0]),
    "activity.rates": (3, [1, 0]),
    "words.ids": (2, [1, 0]),
    "words.encodings": (2, [1, 0]),
}


class VoiceHeadOptions(HeadOptions):
    both_modes: bool = False  # this network, in place of the general one
    events_by_rule: bool = False  # see `first_change`
    message_width: int = 0  # of what the speaker slots pass to each other; 0 for no slots


class VoiceForecasterOptions(ForecasterOptions):
    head: VoiceHeadOptions = VoiceHeadOptions()

    @property
    def inputs(self) -> list[str]:
        return super().inputs + [speaker_slots.INPUT] * bool(self.head.message_width)


class Head(nn.Module):
    def __init__(self, options: VoiceHeadOptions, size: int) -> None:
        super().__init__()
        width, layers = options.width, options.recurrent_layers
        self.fuse = nn.Sequential(nn.Linear(size, width), nn.LayerNorm(width), nn.GELU())
        self.recurrent = nn.ModuleList(Recurrent(width, width) for _ in range(layers))
        self.exchanges = nn.ModuleList(
            Exchange(width, options.message_width)
            for _ in range(layers + 1)
            if options.message_width
        )
        self.dropout = nn.Dropout(options.dropout)
        self.mix = nn.Sequential(nn.Linear(width, width), nn.GELU())
        self.rule = FirstChange() if options.events and options.events_by_rule else None
        self.out = nn.Linear(width, 2 * (DENSE + 2 * (options.events and not self.rule)))

    def forward(
        self, evidence: torch.Tensor, inputs: Tensors, state: Tensors, context: int
    ) -> torch.Tensor:
        """[B, T, 2 n] outputs, the group view's first. Moves `state` on."""
        hidden = self._exchange(self.fuse(evidence), inputs, 0)
        for index, layer in enumerate(self.recurrent):
            name = f"head{index}"
            states, state[name] = layer(drop_in_runs(self.dropout, hidden), state[name])
            hidden = self._exchange(hidden + states, inputs, index + 1)
        values = self.out(self.mix(drop_in_runs(self.dropout, hidden[:, context:])))
        if self.rule is None:
            return values
        dense = values.float().unflatten(-1, (-1, DENSE))
        events = self.rule(dense, inputs["activity.ages"][:, context:])
        return torch.cat([dense, events], -1).flatten(-2)

    def _exchange(self, hidden: torch.Tensor, inputs: Tensors, index: int) -> torch.Tensor:
        if not self.exchanges:
            return hidden
        return self.exchanges[index](hidden, inputs[speaker_slots.INPUT])


class VoiceForecaster(nn.Module):
    base = None
    residuals: dict[str, nn.Module] = {}

    def __init__(self, options: VoiceForecasterOptions, shapes: Shapes) -> None:
        super().__init__()
        branches = {
            n: options.branch_class(n)(b, shapes) for n, b in options.branch_options.items()
        }
        for branch in branches.values() if options.head.message_width else []:
            branch.together = speaker_slots.SLOTS  # type: ignore[assignment]
        self.branches = nn.ModuleDict(branches)
        self.head = Head(options.head, sum(branch.width for branch in branches.values()))
        layers = range(options.head.recurrent_layers)
        self.state_widths = {f"head{index}": 2 * options.head.width for index in layers}

    def forward(self, inputs: Tensors, state: Mapping[str, torch.Tensor] | None = None) -> Outputs:
        return self.both_views(inputs, state)[0]

    def both_views(
        self, inputs: Tensors, state: Mapping[str, torch.Tensor] | None = None, context: int = 0
    ) -> tuple[Outputs, Outputs]:
        """For the view itself, and for the same with its sides swapped."""
        group = inputs["mode.group"]
        after = {name: group.new_zeros(len(group), n) for name, n in self.state_widths.items()}
        after |= state or {}
        lone_first = inputs | {"mode.group": torch.ones_like(group)}
        for name, (axis, order) in SWAPPED.items():
            if name in inputs:
                swapped = inputs[name].index_select(axis, torch.tensor(order, device=group.device))
                lone_first[name] = _choose(group, inputs[name], swapped)
        evidence = torch.cat([branch(lone_first) for branch in self.branches.values()], dim=-1)
        as_group, as_pair = self.head(evidence, inputs, after, context).chunk(2, dim=-1)
        own = _choose(group[:, context:], as_group, as_pair)
        other = _choose(group[:, context:], as_pair, as_group)
        return Outputs.split(own, after), Outputs.split(other, after)


def _choose(group: torch.Tensor, if_group: torch.Tensor, if_pair: torch.Tensor) -> torch.Tensor:
    return torch.where(group[(..., *[None] * (if_group.dim() - 3))] > 0, if_group, if_pair)
