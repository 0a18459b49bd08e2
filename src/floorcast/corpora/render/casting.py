"""Which timing, faces and voices each session gets. No face is in two splits."""

import functools
from pathlib import Path

import numpy as np

from floorcast.corpora.render.takes import Take, drawn_take, filmed_take
from floorcast.corpora.render.timing import ami_timing, made_up_timing
from floorcast.corpora.scenes.voices import Voice, buzzing_voice, read_voices
from floorcast.errors import FloorcastError
from floorcast.formats.tables import read_table

TRAIN_TALKERS, SELECT_TALKERS = ("s1", "s2", "s1"), ("s26",)
TAKES_PER_SEAT = 6
BABBLE_VOICES = 12


class MadeUpCast:
    def __init__(self, seed: int) -> None:
        self.seed = seed

    def timing(self, session: int, frames: int) -> np.ndarray:
        return made_up_timing(frames, np.random.default_rng([self.seed, session]))

    def guests(self, session: int, count: int) -> list[list[Take]]:
        return [[drawn_take(self._own_seed(session, 1 + guest))] for guest in range(count)]

    def wearer(self, session: int) -> Voice:
        return buzzing_voice(self._own_seed(session, 0), seconds=3)

    @functools.cached_property
    def babblers(self) -> list[Voice]:
        return [buzzing_voice(self._own_seed(0, index), seconds=6) for index in range(3)]

    def _own_seed(self, session: int, person: int) -> int:
        return 1000 * self.seed + 10 * session + person


class RecordedCast:
    """AMI's timing, GRID's faces with their own voices, and read speech for everyone unseen."""

    def __init__(self, data: Path, seed: int) -> None:
        for name in (
            "ami/splits.csv",
            "ami/aligned_rttm.zip",
            "faces/index.csv",
            "voices/index.csv",
        ):
            if not (data / name).is_file():
                raise FloorcastError(f"{data} is not a data folder: it has no {name}")
        self.data, self.seed = data, seed
        times = ["speech_start_s", "speech_end_s"]
        faces = read_table(data / "faces/index.csv", ["file", "speaker", *times])
        self._clips: dict[str, list[tuple[Path, float, float]]] = {}
        for talker, file, start_s, end_s in zip(
            faces.text("speaker"), faces.text("file"), *map(faces.numbers, times), strict=True
        ):
            self._clips.setdefault(talker, []).append((data / "faces" / file, start_s, end_s))
        files = read_table(data / "voices/index.csv", ["file"]).text("file")
        names = sorted({Path(file).stem for file in files})
        if len(names) < 12 + BABBLE_VOICES:
            raise FloorcastError(f"{data / 'voices'} needs {12 + BABBLE_VOICES} voices or more")
        self._voices = np.random.default_rng(seed).permutation(names).tolist()

    def timing(self, session: int, frames: int) -> np.ndarray:
        return ami_timing(self.data / "ami", session, frames, self.seed)

    def guests(self, session: int, count: int) -> list[list[Take]]:
        unseen = sorted(set(self._clips) - {*TRAIN_TALKERS, *SELECT_TALKERS})
        pool = unseen if session <= 3 else SELECT_TALKERS if session == 12 else TRAIN_TALKERS
        talkers = np.resize(pool, session * count)[-count:].tolist()
        guests = []
        for seat, talker in enumerate(talkers):
            clips = self._clips.get(talker, [])
            order = np.random.default_rng([self.seed, session]).permutation(len(clips))
            # Seats that share a talker get different clips, where there are enough.
            own = order[talkers[:seat].count(talker) :: talkers.count(talker)]
            takes = (filmed_take(*clips[i]) for i in (own if len(own) else order)[:TAKES_PER_SEAT])
            guests.append([take for take in takes if take])
            if not guests[-1]:
                raise FloorcastError(f"{self.data / 'faces'} has no usable clip of {talker}")
        return guests

    def wearer(self, session: int) -> Voice:
        return read_voices(self.data / "voices", self._voices[session - 1].__eq__)[0]

    @functools.cached_property
    def babblers(self) -> list[Voice]:
        return read_voices(self.data / "voices", self._voices[-BABBLE_VOICES:].__contains__)
