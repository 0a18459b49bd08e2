"""A view's inputs by name. A name is `FEATURE.ARRAY`, in training and in an exported model.

Three groups come from the stages that also run live, and `base.*` from the model's base:

    activity.ticks        [T, 10, 2]   the wearer and others speak, at each 20-ms tick
    activity.memory       [T, 4, 3]    their moving averages
    activity.interaction  [T, 4, 6]    moving averages of starts, overlap and silence
    activity.ages         [T, 4, 2]    rows since each side's speech, silence and turns
    activity.rates        [T, 12, 2]   how readily each side stops, resumes and starts
    words.ids             [T, 2, 2]    the words that each row learns of
    mode.group            [T, 1]       1 in a group, 0 in a pair
    base.layer1, base.hidden, base.logits
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from floorcast.corpora.recording import Recording, View
from floorcast.errors import FloorcastError
from floorcast.runtime.stages import activity, word_ids
from floorcast.runtime.stages._base import BaseStage, Batch, ModelFolder, Transcript
from floorcast.store.arrays import Arrays
from floorcast.store.store import Feature, Store

STAGES = (activity.Stage(ModelFolder()), word_ids.Stage(ModelFolder()))
BUILT_IN = ("activity", "words", "mode", "base")


def stored_features(names: Iterable[str]) -> set[str]:
    return {name.partition(".")[0] for name in names} - set(BUILT_IN)


def transcript_of(recording: Recording, view: View) -> Transcript:
    speech = recording.speech or []
    return Transcript(speech, recording.words, view.wearer, view.mode, recording.rows)


@dataclass
class Source:
    store: Store
    features: Mapping[str, Feature]  # the versions that the run reads
    recording: Recording
    view: View
    seed: int  # for conditions that draw something, such as a shuffle
    training: bool
    stages: Sequence[BaseStage] = STAGES
    transcript: Transcript | None = None  # in place of the view's own
    _arrays: Arrays = field(default_factory=dict, init=False)

    def feature(self, name: str) -> Arrays:
        return self.store.arrays(name, self.recording.name, self.features[name])

    def valid(self, features: Iterable[str]) -> np.ndarray:
        """[T]: where all of these features have a value."""
        valid = np.ones(self.recording.rows, bool)
        for name in features:
            if (own := self.feature(name).get("valid")) is not None:
                valid &= own
        return valid

    def __getitem__(self, name: str) -> np.ndarray:
        group = name.partition(".")[0]
        if group == "activity" and self.recording.speech is None:
            raise FloorcastError(f"{self.recording.name} has no transcript to take activity from")
        if name not in self._arrays:
            self._arrays |= self._group(group)
        if name not in self._arrays:
            choices = ", ".join(key for key in self._arrays if key.startswith(f"{group}."))
            raise FloorcastError(f"there is no input {name}; {group} has {choices}")
        return self._arrays[name]

    def _group(self, group: str) -> Arrays:
        if group not in BUILT_IN:
            return {f"{group}.{name}": array for name, array in self.feature(group).items()}
        transcript = self.transcript or transcript_of(self.recording, self.view)
        batch = Batch(list(transcript.blocks(transcript.rows)))
        for stage in self.stages:
            stage.step(batch, [stage.new_state()])
        return {name: np.ascontiguousarray(array[0]) for name, array in batch.arrays.items()}
