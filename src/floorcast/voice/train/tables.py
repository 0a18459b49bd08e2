"""A conversation from each of its seats at once, for a forecaster with `seats`."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from floorcast.corpora.recording import View
from floorcast.models.inputs import Source
from floorcast.store.arrays import Arrays
from floorcast.training.batches import Example
from floorcast.voice.seats import SEATS, seat_people


def seated(source: Source) -> list[Source]:
    """The view itself, and then the group view of each seat that faces its lone party."""
    recording, view = source.recording, source.view
    seating = seat_people(
        recording.speech or [], recording.words, view.wearer, view.mode, recording.rows
    )
    if seating is None:
        return [source]
    renamed = dataclasses.replace(recording, speech=seating.speech, words=seating.words)
    sources = [dataclasses.replace(source, seated=seating.seated[0])]
    for seat, rows in enumerate(seating.seated[1:], 1):
        own = View(f"seat-{seat}", "group", seating.wearer(seat))
        sources.append(dataclasses.replace(source, recording=renamed, view=own, seated=rows))
    return sources


def table(members: Sequence[Example]) -> Example:
    """One example of [T, SEATS, ...] arrays. Empty seats are zeros, which count for nothing."""

    def stacked(parts: list[Arrays]) -> Arrays:
        empty = {name: np.zeros_like(array) for name, array in parts[0].items()}
        parts += [empty] * (SEATS - len(parts))
        return {name: np.stack([part[name] for part in parts], axis=1) for name in empty}

    inputs, targets = stacked([m.inputs for m in members]), stacked([m.targets for m in members])
    return Example(inputs, targets, members[0].stretch)
