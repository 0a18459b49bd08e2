"""A view's inputs by name. A name is `FEATURE.ARRAY`, in training and in an exported model.

Four groups come from the view itself, and `base.*` from the model's base:

    activity.ticks    [T, 10, 2]   the wearer and others speak, at each 20-ms tick
    activity.memory   [T, 4, 3]    their moving averages
    activity.habits   [T, 4, 6]    moving averages of starts, overlap and silence
    activity.ages     [T, 4, 2]    rows since each side's speech, silence and turns
    activity.rates    [T, 12, 2]   how readily each side stops, resumes and starts
    words.ids         [T, 2, 2]    the words that each row learns of
    words.readings    [T, 2, 64]   what a reader made of the newest one's speaker so far
    mode.group        [T, 1]       1 in a group, 0 in a pair
    seats.seated      [T, 1]       1 where this view compares notes with the other seats
    base.layer1, base.hidden, base.logits
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from floorcast.corpora.recording import Recording, View
from floorcast.corpora.retiming import Retiming
from floorcast.errors import FloorcastError
from floorcast.frontend.activity import activity_ticks
from floorcast.frontend.memory import new_memory, remember
from floorcast.frontend.words import newest_readings, word_ids
from floorcast.store.arrays import Arrays
from floorcast.store.store import Feature, Store

BUILT_IN = ("activity", "words", "mode", "seats", "base")


def stored_features(names: Iterable[str]) -> set[str]:
    return {name.partition(".")[0] for name in names} - set(BUILT_IN)


def activity_inputs(ticks: np.ndarray) -> Arrays:
    averages, _ = remember(ticks[None], new_memory())
    return {"activity.ticks": ticks} | {name: array[0].copy() for name, array in averages.items()}


@dataclass
class Source:
    store: Store
    features: Mapping[str, Feature]  # the versions that the run reads
    recording: Recording
    view: View
    seed: int  # for conditions that draw something, such as a shuffle
    training: bool
    retiming: Retiming | None = None  # that `recording` has had, and stored features have not
    readings: np.ndarray | None = None  # for each of the recording's words
    seated: np.ndarray | None = None  # [T], if it has a seat
    _arrays: Arrays = field(default_factory=dict, init=False)

    def feature(self, name: str) -> Arrays:
        return self.store.arrays(name, self.recording.name, self.features[name])

    def valid(self, features: Iterable[str]) -> np.ndarray:
        """[T]: where all of these features have a value."""
        valid = np.ones(self.recording.rows, bool)
        for name in features:
            if (own := self.feature(name).get("valid")) is not None:
                valid &= self.retiming.rows(own) if self.retiming else own
        return valid

    def __getitem__(self, name: str) -> np.ndarray:
        group = name.partition(".")[0]
        if name not in self._arrays:
            self._arrays |= self._group(group)
        if name not in self._arrays:
            choices = ", ".join(key for key in self._arrays if key.startswith(f"{group}."))
            raise FloorcastError(f"there is no input {name}; {group} has {choices}")
        return self._arrays[name]

    def _group(self, group: str) -> Arrays:
        recording, wearer = self.recording, self.view.wearer
        if group == "mode":
            flag = np.float32(self.view.mode == "group")
            return {"mode.group": np.broadcast_to(flag, (recording.rows, 1))}
        if group == "words":
            words = [(w.row, int(w.speaker not in wearer), w.text) for w in recording.words]
            arrays = {"words.ids": word_ids(words, recording.rows)}
            if self.readings is not None:
                readings = self.readings.astype(np.float16) if self.training else self.readings
                arrays["words.readings"] = newest_readings(words, readings, recording.rows)
            return arrays
        if group == "seats":
            seated = np.zeros(recording.rows, bool) if self.seated is None else self.seated
            return {"seats.seated": seated[:, None]}
        if group == "activity":
            if recording.speech is None:
                raise FloorcastError(f"{recording.name} has no transcript to take activity from")
            return activity_inputs(activity_ticks(recording.speech, wearer, recording.rows))
        return {f"{group}.{name}": array for name, array in self.feature(group).items()}
