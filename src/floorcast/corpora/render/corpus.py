"""Stage each session, and write its files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from floorcast.corpora.render import annotations, encoding, released
from floorcast.corpora.render.acting import perform
from floorcast.corpora.render.annotations import ClipPlan, write_records
from floorcast.corpora.render.camera import SEAT_ANGLES, Camera, Film
from floorcast.corpora.render.casting import MadeUpCast, RecordedCast
from floorcast.corpora.render.microphones import EARS, LEVEL_DB, WEARER_DB, Room
from floorcast.corpora.render.options import FPS, FRAME_SAMPLES, WEARER_ID, Options
from floorcast.corpora.render.takes import FACE_BOX, HEAD_BOX
from floorcast.corpora.render.timing import runs
from floorcast.corpora.scenes.acoustics import gain
from floorcast.corpora.scenes.noise import babble
from floorcast.corpora.scenes.speech import speak
from floorcast.errors import FloorcastError
from floorcast.formats.files import atomic, write_json
from floorcast.formats.media import write_sound
from floorcast.frontend.resample import RATE

CLOSE_CLOCK = 48_008.6 / 48_000  # the close microphones' recorder runs fast
BANNER_SHARE = (203 / 1080, 283 / 1080)  # of the height
TARGETS, AUDIO, RGB = "target_perframe", "audio_wav2vec2", "rgb_kinetics_resnet50"


def render(folder: str | Path, options: Options | None = None) -> Path:
    """Write EasyCom's `Main/` and EgoSpeak's `EasyCom/` into a new folder, whole or not at all."""
    folder, options = Path(folder).resolve(), options or Options()
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise FloorcastError(f"{folder} is not an empty folder; choose another")
    cast = RecordedCast(options.data, options.seed) if options.data else MadeUpCast(options.seed)
    with atomic(folder) as draft:
        settings = options.model_dump(mode="json") | {"data": options.data is not None}
        for part in ("Main", "EasyCom"):
            write_json(draft / part / "synthetic.json", settings)
        for number in tqdm(sorted(set(options.sessions)), "render", unit="session", disable=None):
            Session(draft, number, cast, options).write()
    return folder


class Session:
    def __init__(
        self, root: Path, number: int, cast: MadeUpCast | RecordedCast, options: Options
    ) -> None:
        self.root, self.number, self.cast, self.options = root, number, cast, options
        self.rng = np.random.default_rng([options.seed, number, 1])
        self.clips = annotations.plan_clips(number, options)
        self.seats = sorted(self.rng.permutation(list(SEAT_ANGLES))[: options.guests].tolist())
        # The conversation goes on through the gaps.
        full = options.clip_seconds * FPS
        kept = np.concatenate([c.minute * full + np.arange(len(c.frames)) for c in self.clips])
        timing = cast.timing(number, kept[-1] + 1)[:, kept]
        guests = np.pad(timing[1:], [(0, 1 + options.guests - len(timing)), (0, 0)])
        self.wearer_speaks, self.guests_speak = timing[0], self.rng.permutation(guests)
        self.camera = Camera(
            self.seats, self.guests_speak, options.height, options.out_of_view, self.rng
        )
        self.banner = 2 * round(self.rng.uniform(*BANNER_SHARE) * options.height / 2)

    def write(self) -> None:
        self._save(TARGETS, [self._annotate(clip) for clip in self.clips])
        metadata = self._path("Metadata", f"Session_{self.number}.txt", by_session=False)
        metadata.write_text(f"Rendered by floorcast.\nParticipants: {[WEARER_ID, *self.seats]}\n")
        if self.options.media:
            self._record()

    def _annotate(self, clip: ClipPlan) -> np.ndarray:
        """Write a clip's JSON files, and return its targets."""
        name, frames, camera = f"{clip.stem}.json", clip.frames, self.camera
        speaking = np.vstack([self.wearer_speaks[frames], self.guests_speak[:, frames]])
        said = annotations.utterances(
            [WEARER_ID, *self.seats], speaking, self.options.capped_ends, self.rng
        )
        text_encoding = "cp1252" if (self.number + clip.minute) % 3 == 0 else "utf-8"
        write_records(self._path("Speech_Transcriptions", name), said, text_encoding)
        shift = np.array([self.banner, 0] * 2) * self.options.boxes_include_banner
        for kind, part, base in [("Face", FACE_BOX, 1), ("Head", HEAD_BOX, 0)]:
            boxes = camera.boxes(part, frames, self.rng) + shift
            records = annotations.box_records(
                self.seats, boxes, camera.visible[:, frames], base, self.number % 2 == 0
            )
            write_records(self._path(f"{kind}_Bounding_Boxes", name), records)
        poses = annotations.pose_records(self.seats, camera.yaw[frames])
        write_records(self._path("Tracked_Poses", name), poses)
        return released.targets(said, len(frames))

    def _record(self) -> None:
        casting = zip(
            self.cast.guests(self.number, len(self.seats)), self.guests_speak, strict=True
        )
        guests = [perform(takes, speaking, self.rng) for takes, speaking in casting]
        film, room = Film(self.camera, guests, self.banner, self.rng), Room(self.options, self.rng)
        voice, rate = self.cast.wearer(self.number), self.options.sample_rate
        for person in range(1, 8):  # absent IDs have photos too
            seated = person in self.seats
            photo = film.portrait(self.seats.index(person), 0) if seated else film.banner[-1:]
            encoding.write_photo(self._path("Participant_Photos", f"{person}.png"), photo)
        audio, rgb = [], []
        for clip in self.clips:
            frames, length = clip.frames, len(clip.frames) * FRAME_SAMPLES
            spans = [
                (a * FRAME_SAMPLES, b * FRAME_SAMPLES) for a, b in runs(self.wearer_speaks[frames])
            ]
            dry = np.stack([guest.sound(frames) for guest in guests])
            sound = room.hear(
                speak(voice, spans, length, self.rng),
                dry,
                self.camera.angles[:, frames],
                babble(self.cast.babblers, room.lead_in + length, self.rng),
            )
            array = encoding.upsample(sound, rate)
            path = self._path("Glasses_Microphone_Array_Audio", f"{clip.stem}.wav")
            write_sound(path, array, rate, "pcm_s32le")
            self._write_close(clip, dry)
            rgb.append(self._write_video(clip, film, array[EARS]))
            audio.append(released.audio_features(sound[EARS].mean(axis=0)))
        self._save(AUDIO, audio)
        self._save(RGB, rgb)

    def _write_close(self, clip: ClipPlan, dry: np.ndarray) -> None:
        rate = self.options.sample_rate
        stretch = rate / RATE * CLOSE_CLOCK
        for seat, voice in zip(self.seats, dry * gain(LEVEL_DB + WEARER_DB), strict=True):
            positions = np.arange(round(len(voice) * stretch)) / stretch
            close = np.interp(positions, np.arange(len(voice)), voice)
            path = self._path("Close_Microphone_Audio", f"{clip.stem}_Participant_ID_{seat}.wav")
            write_sound(path, close[None], rate, "pcm_s32le")

    def _write_video(self, clip: ClipPlan, film: Film, ears: np.ndarray) -> np.ndarray:
        """Returns the clip's picture features."""
        thumbnails = []

        def pictures() -> Iterator[np.ndarray]:
            for picture in film.frames(clip.frames):
                thumbnails.append(released.thumbnail(picture[:, self.banner :]))
                yield picture

        path = self._path("Video_Compressed", f"{clip.stem}.mp4")
        size = (self.banner + self.camera.width, self.camera.height)
        encoding.write_video(path, pictures(), size, ears, self.options.sample_rate)
        return released.rgb_features(np.stack(thumbnails[3::4]))

    def _path(self, kind: str, name: str, by_session: bool = True) -> Path:
        folder = self.root / "Main" / kind / (f"Session_{self.number}" if by_session else "")
        folder.mkdir(parents=True, exist_ok=True)
        return folder / name

    def _save(self, kind: str, clips: list[np.ndarray]) -> None:
        folder = self.root / "EasyCom" / kind
        folder.mkdir(exist_ok=True)
        np.save(folder / f"Session_{self.number}.npy", np.concatenate(clips))
