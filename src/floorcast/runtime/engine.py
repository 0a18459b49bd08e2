"""Rows in, forecasts out: the one path that files, streams and batches of streams all take."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from floorcast import registry
from floorcast.errors import FloorcastError, missing_extra
from floorcast.formats.media import Picture
from floorcast.frontend.logmel import OVERLAP, log_mel
from floorcast.frontend.media_rows import HeardWord, MediaRows
from floorcast.frontend.memory import new_memory, remember
from floorcast.frontend.resample import ROW_SAMPLES
from floorcast.frontend.words import READING_SIZE, WORDS_PER_ROW, newest_readings, word_ids
from floorcast.runtime.endings import ending_evidence, pass_turns
from floorcast.runtime.graph import Arrays, Graph
from floorcast.runtime.manifest import FORECASTER, LISTENER, READER, Stage, read_manifest
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import TICKS, cutoffs_s
from floorcast.voice.reader import Reader, Voice
from floorcast.voice.tones import ToneGate

SIDES = ("wearer", "others")


@dataclass
class Rows:
    """One stream's next rows."""

    count: int
    sound: np.ndarray | None  # [channels, 3200 * count]; wearer and others, for a listener
    known: np.ndarray | None = None  # [count, 10, 2] activity that is given; NaN where it is not
    words: Sequence[HeardWord] = ()  # the speaker is one of SIDES
    pictures: Sequence[Picture | None] = ()
    readings: np.ndarray | None = None  # of the words, if their speakers were told apart
    seated: np.ndarray | None = None  # [count], if the batch is the seats of one conversation


@dataclass
class State:
    """All that one stream remembers."""

    group: bool
    forecaster: Arrays
    listener: Arrays
    stages: dict[str, Any]
    row: int = 0  # since this state began
    first_row: int = 0  # where it began on the stream's clock
    outside: float | None = None  # another detector's logit that the present pause ends a turn
    flagged: bool = False  # the wearer has come as a flag, so its turns' ends are not heard
    voices: dict[str, Voice] = field(default_factory=dict)
    history: Arrays = field(default_factory=dict)
    memory: np.ndarray = field(default_factory=lambda: new_memory()[0])
    tones: ToneGate = field(default_factory=lambda: ToneGate(2))
    before: np.ndarray = field(default_factory=lambda: np.zeros((2, OVERLAP), np.float32))


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


class Engine:
    def __init__(self, folder: Path, threads: int) -> None:
        self.manifest = read_manifest(folder)
        self.forecaster = Graph(folder / FORECASTER, threads)
        reads_activity = any(name.startswith("activity.") for name in self.forecaster.inputs)
        self.listener = Graph(folder / LISTENER, threads) if reads_activity else None
        reads = "words.readings" in self.forecaster.inputs
        self.reader = Reader(folder / READER, threads) if reads else None
        self.has_seats = "seats.seated" in self.forecaster.inputs
        self.stages = {name: _build(stage, folder) for name, stage in self.manifest.stages.items()}
        self.sees = any(stage.sees for stage in self.stages.values())
        self.needs_media = self.sees or any(s.hears != "nothing" for s in self.stages.values())

    def new_state(self, mode: str, first_row: int = 0) -> State:
        return State(
            mode == "group",
            self.forecaster.new_state(),
            self.listener.new_state() if self.listener else {},
            {name: stage.new_state() for name, stage in self.stages.items()},
            first_row=first_row,
        )

    def advance(self, states: Sequence[State], batch: Sequence[Rows]) -> list[Forecast]:
        """Every member of the batch has the same number of rows."""
        size, count = len(batch), batch[0].count
        inputs, extras = self._extract(states, batch)
        inputs["mode.group"] = np.array([[[state.group]] * count for state in states], np.float32)
        inputs |= self._words(states, batch)
        inputs["seats.seated"] = np.zeros((size, count, 1), np.float32)
        if batch[0].seated is not None:
            inputs["seats.seated"][..., 0] = [rows.seated for rows in batch]
        now, ending = np.full((size, count, 2), np.nan, np.float32), None
        if self.listener:
            ticks, ending = self._listen(self.listener, states, batch)
            inputs["activity.ticks"], now = ticks, ticks[:, :, -1].copy()
            extras["ticks"] = ticks
            averages, memory = remember(ticks, np.array([state.memory for state in states]))
            inputs |= averages
            for state, after in zip(states, memory, strict=True):
                state.memory[:] = after
            if ending is not None:
                extras["complete"] = _sigmoid(ending[:, :, 1].sum(axis=-1) / 2)
                extras["others_power"] = np.array([_others_power(rows) for rows in batch])
        outputs = self.forecaster.step(inputs, [state.forecaster for state in states])
        if ending is not None:
            self._weigh_endings(states, outputs, ending, inputs["activity.ages"][:, :, 0])
        enter: Any = [None] * size
        yield_: Any = enter
        if "events" in outputs:
            enter, yield_ = _sigmoid(outputs["events"]).transpose(2, 0, 1)
        forecasts = []
        for index, state in enumerate(states):
            time_s = cutoffs_s(count, state.first_row + state.row)
            own = {name: array[index] for name, array in extras.items()}
            probs = outputs["probs"][index]
            forecasts.append(Forecast(time_s, now[index], probs, enter[index], yield_[index], own))
            state.row += count
        return forecasts

    def _words(self, states: Sequence[State], batch: Sequence[Rows]) -> Arrays:
        size, count = len(batch), batch[0].count
        ids = np.zeros((size, count, 2, WORDS_PER_ROW), np.int64)
        newest = np.zeros((size, count, 2, READING_SIZE), np.float32)
        for index, (state, rows) in enumerate(zip(states, batch, strict=True)):
            if rows.words:
                words = [(w.row - state.row, SIDES.index(w.speaker), w.text) for w in rows.words]
                ids[index], readings = word_ids(words, count), rows.readings
                if self.reader:
                    if readings is None:
                        readings = self.reader.read(rows.words, state.voices)
                    newest[index] = newest_readings(words, readings, count)
        return {"words.ids": ids, "words.readings": newest}

    def _listen(
        self, listener: Graph, states: Sequence[State], batch: Sequence[Rows]
    ) -> tuple[np.ndarray, np.ndarray | None]:
        sounds = [rows.sound for rows in batch if rows.sound is not None]
        if not sounds:
            return np.array([rows.known for rows in batch], np.float32), None
        mel = log_mel(np.concatenate(sounds), np.concatenate([state.before for state in states]))
        mel = mel.reshape(len(batch), 2, *mel.shape[1:]).swapaxes(1, 2)
        heard = listener.step({"mel": mel}, [state.listener for state in states])
        for state, rows, sound, ticks in zip(states, batch, sounds, heard["ticks"], strict=True):
            state.before[:] = sound[:, -OVERLAP:]
            state.tones.apply(sound, ticks)
            if rows.known is not None:
                np.copyto(ticks, rows.known, where=~np.isnan(rows.known))
        return heard["ticks"], heard["ending"]

    def _weigh_endings(
        self, states: Sequence[State], outputs: Arrays, ending: np.ndarray, since: np.ndarray
    ) -> None:
        weights = self.manifest.ending
        evidence = ending_evidence(weights, ending)
        for index, state in enumerate(states):
            if state.flagged:
                evidence[index, :, 0] = weights.offset
            if state.outside is not None:  # it holds until someone speaks
                same_pause = since[index].all(axis=1).cumprod()
                evidence[index, :, 1] += weights.outside * state.outside * same_pause
                state.outside = state.outside if same_pause[-1] else None
        in_pair = (weights.pair_timing, weights.pair_horizons)
        timing = np.array([(1, 1) if state.group else in_pair for state in states], np.float32)
        pass_turns(outputs["probs"], since, evidence, timing[:, 1:])
        if "events" in outputs:
            outputs["events"][..., 0] = timing[:, :1] * outputs["events"][..., 0] + evidence[..., 1]

    def _extract(self, states: Sequence[State], batch: Sequence[Rows]) -> tuple[Arrays, Arrays]:
        """The stages' arrays as the forecaster's inputs, and those that a forecast shows."""
        inputs = {"valid": np.ones((len(batch), batch[0].count), bool)}
        extras: Arrays = {}
        for name, stage in self.stages.items():
            steps = [
                stage.step(self._media(state, rows), state.stages[name])
                for state, rows in zip(states, batch, strict=True)
            ]
            arrays = {key: np.array([step[key] for step in steps]) for key in steps[0]}
            inputs |= {f"{name}.{key}": array for key, array in arrays.items()}
            extras |= {f"{name}.{key}": arrays[key] for key in stage.shown}
            if name in self.manifest.optional:
                inputs["valid"] &= arrays.get("valid", True)
        for name, rows in self.manifest.history.items():
            members = zip(states, inputs[name], strict=True)
            inputs[name] = np.array([_with_history(s, name, array, rows) for s, array in members])
        return inputs, extras

    def _media(self, state: State, rows: Rows) -> MediaRows:
        nothing = np.empty((0, rows.count * ROW_SAMPLES), np.float32)
        pictures = [picture and picture.as_from(self.manifest.camera) for picture in rows.pictures]
        return MediaRows(
            state.row, nothing if rows.sound is None else rows.sound, pictures, rows.words
        )


def _others_power(rows: Rows) -> np.ndarray:
    """[count, 10]: the mean square of each tick."""
    assert rows.sound is not None
    ticks = rows.sound[1].reshape(rows.count, TICKS, -1)
    return np.vecdot(ticks, ticks) / ticks.shape[-1]


def _with_history(state: State, name: str, array: np.ndarray, rows: int) -> np.ndarray:
    earlier = state.history.get(name, np.zeros((rows - 1, *array.shape[1:]), array.dtype))
    joined = np.concatenate([earlier, array])
    state.history[name] = joined[len(array) :].copy()
    return joined[np.arange(len(array))[:, None] + np.arange(rows)]


def _build(stage: Stage, folder: Path) -> Any:
    options = {
        key: value.replace("{folder}", str(folder)) if isinstance(value, str) else value
        for key, value in stage.options.items()
    }
    try:
        extractor = registry.find("features", stage.kind).Extractor
        return extractor(extractor.Options.parse(options, folder))
    except ModuleNotFoundError as error:
        raise FloorcastError(f"{folder}: {missing_extra(error)}") from None
