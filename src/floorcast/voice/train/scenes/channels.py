"""A conversation as two channels, the wearer's and others', under randomly drawn conditions."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from floorcast.corpora.scenes import noise
from floorcast.corpora.scenes.acoustics import (
    change_speed,
    convolve,
    delay,
    gain,
    room_response,
    tone_response,
)
from floorcast.corpora.scenes.speech import speak
from floorcast.corpora.scenes.voices import MS, Voice, load_mono, read_voices, rms
from floorcast.timeline.rows import Span

SETUPS = {"apart": 0.3, "headsets": 0.28, "echo": 0.22, "line": 0.2}
CLEAN = {"echo": (0.6, 0.1), "line": (0.4, 0.4)}  # by side, how often there is no noise
CLUTTERED = 0.6  # share of scenes with more of what is most easily taken for speech


@dataclass(frozen=True)
class Sounds:
    """The material for scenes: a folder with `voices/`, `noise/` and `music/`."""

    voices: list[Voice]
    noise: list[np.ndarray]
    music: list[np.ndarray]

    @classmethod
    def read(cls, folder: Path) -> "Sounds":
        noise, music = (
            [load_mono(path) for path in sorted((folder / name).iterdir())]
            for name in ("noise", "music")
        )
        return cls(read_voices(folder / "voices"), noise, music)

    def pick_voice(self, rng: np.random.Generator) -> Voice:
        """A voice with many phrases comes up more often, but not in proportion."""
        weights = np.array([len(voice.phrases) for voice in self.voices]) ** 0.7
        return self.voices[rng.choice(len(weights), p=weights / weights.sum())]


@dataclass(frozen=True)
class Scene:
    sound: np.ndarray  # [2, samples]
    apart: bool  # neither channel holds anything of the other


def render_scene(
    sounds: Sounds,
    spans: Sequence[Span],
    wearer: Collection[str],
    length: int,
    rng: np.random.Generator,
) -> Scene:
    """`spans` count from the scene's start, and may reach past either end."""
    setup = rng.choice(list(SETUPS), p=list(SETUPS.values()))
    cluttered = rng.random() < CLUTTERED
    dry = _dry_speech(sounds, spans, wearer, length, rng)
    rt60_s = rng.uniform(0.15, 0.9)
    far = [setup != "headsets" and rng.random() < 0.4 for _ in range(2)]
    sound = np.stack(
        [
            convolve(
                side,
                room_response(rng, rt60_s, rng.uniform(-5, 10) if is_far else rng.uniform(10, 35)),
            )
            for side, is_far in zip(dry, far, strict=True)
        ]
    )
    levels_db = rng.uniform(-58, -12) + rng.normal(0, 4 if setup == "headsets" else 6, 2)
    if setup == "headsets":
        for side in range(2):
            leak = convolve(
                dry[1 - side],
                room_response(rng, rt60_s, rng.uniform(-3, 12)),
                tone_response(rng, 2),
            )
            sound[side] += delay(leak, int(rng.uniform(1, 12) * MS)) * gain(rng.uniform(-32, -9))
        if rng.random() < 0.5:  # someone else in the room, whom both microphones hear from afar
            talk = noise.babble(sounds.voices, length, rng, talkers=1)
            for side in range(2):
                distant = convolve(talk, room_response(rng, rt60_s, rng.uniform(-3, 8)))
                sound[side] += distant * gain(rng.uniform(-32, -16))
    elif setup == "echo":
        played = np.tanh(sound[0] / 3) * 3 if rng.random() < 0.3 else sound[0]
        speaker = tone_response(rng, 3, (rng.uniform(50, 500), 8000))
        echo = convolve(played, room_response(rng, rt60_s * 0.7, rng.uniform(0, 25)), speaker)
        echo_db = min(rng.uniform(-32, -6) + levels_db[0] - levels_db[1], 3)
        sound[1] += delay(echo, int(rng.uniform(0, 350) * MS)) * gain(echo_db)
    for side in range(2):
        clean = rng.random() < CLEAN.get(setup, (0.1, 0.1))[side]
        if not clean:
            sound[side] += background(sounds, length, rng)
        if cluttered and not clean:
            sound[side] += _clutter(sounds, length, rng, levels_db[side], alone=not dry[side].any())
        sound[side] = transmit(sound[side], float(np.clip(levels_db[side], -62, -8)), rng)
    if setup == "line":  # a line's echo has been through no room
        echo = delay(sound[0], int(max(0, rng.uniform(-30, 350)) * MS))
        if rng.random() < 0.5:
            echo = convolve(echo, tone_response(rng, 2, (rng.uniform(50, 400), 3600)))
        sound[1] += echo * gain(min(rng.uniform(-26, -6), levels_db[1] - levels_db[0] + 3))
    return Scene(sound, setup == "apart")


def _dry_speech(
    sounds: Sounds,
    spans: Sequence[Span],
    wearer: Collection[str],
    length: int,
    rng: np.random.Generator,
) -> np.ndarray:
    dry = np.zeros((2, length), np.float32)
    for speaker in sorted({span.speaker for span in spans}):
        own = [span for span in spans if span.speaker == speaker]
        speed = int(rng.integers(80, 121)) if rng.random() < 0.7 else 100
        bounds = [(s.start_ms * MS * speed // 100, s.end_ms * MS * speed // 100) for s in own]
        voice, size = sounds.pick_voice(rng), length * speed // 100 + 2
        speech = speak(voice, bounds, size, rng, 0.12, room_tone=rng.random() < 0.7)
        swell_db = rng.normal(0, 3) + rng.normal(0, 3.5, 2 + length // (1500 * MS))
        swell = np.interp(np.arange(0, length, MS), np.linspace(0, length, len(swell_db)), swell_db)
        loudness = np.repeat((10 ** (swell / 20)).astype(np.float32), MS)[:length]
        dry[int(speaker not in wearer)] += change_speed(speech, speed, length) * loudness
    return dry


def background(sounds: Sounds, length: int, rng: np.random.Generator) -> np.ndarray:
    """Against speech at 0 dB."""
    sound = noise.hiss(length, rng) * gain(-rng.triangular(0, 28, 60))
    if rng.random() < 0.45:
        sound += noise.recorded(sounds.noise, length, rng) * gain(rng.uniform(-30, 3))
    if rng.random() < 0.15:
        sound += noise.recorded(sounds.music, length, rng) * gain(rng.uniform(-30, -2))
    if rng.random() < 0.1:
        sound += noise.babble(sounds.voices, length, rng) * gain(rng.uniform(-30, -8))
    if rng.random() < 0.55:
        sound += noise.bumps(length, rng) * gain(rng.uniform(-28, -2))
    return sound


def _clutter(
    sounds: Sounds, length: int, rng: np.random.Generator, level_db: float, alone: bool
) -> np.ndarray:
    """Loud noise where nobody speaks, breath on the microphone, and talk from across the room."""
    sound = np.zeros(length, np.float32)
    if alone and rng.random() < 0.7:
        sound += noise.recorded(sounds.noise, length, rng) * gain(rng.uniform(-45, -10) - level_db)
    if rng.random() < 0.3:
        rumble = tone_response(rng, 2, (20, rng.uniform(100, 350)))
        puffs = convolve(noise.bumps(length, rng), rumble)
        sound += puffs * (gain(rng.uniform(-18, 3)) / rms(puffs))
    if rng.random() < 0.4:
        room = room_response(rng, rng.uniform(0.3, 0.9), rng.uniform(-5, 8))
        talk = convolve(noise.babble(sounds.voices, length, rng, talkers=1), room)
        sound += talk * gain(min(rng.uniform(-36, -20), rng.uniform(-72, -60) - level_db))
    return sound


def transmit(sound: np.ndarray, level_db: float, rng: np.random.Generator) -> np.ndarray:
    """Through a microphone or a telephone line, into 16-bit samples."""
    line = rng.choice(["wide", "narrow", "telephone"], p=[0.55, 0.2, 0.25])
    low = rng.uniform(200, 400) if line == "telephone" else rng.uniform(10, 150)
    high = rng.uniform(5000, 12000) if line == "wide" else rng.uniform(3200, 3800)
    if rng.random() < 0.07:
        sound = np.clip(sound, -(limit := rng.uniform(1, 4)), limit)
    sound = convolve(sound, tone_response(rng, rng.uniform(0, 4), (low, high)))
    if line != "wide" and rng.random() < 0.3:  # a noise gate, as codecs and suppressors have
        frames = sound[: len(sound) // 320 * 320].reshape(-1, 320)
        power = np.convolve(np.mean(frames**2, axis=1), [0.5, 0.25, 0.15, 0.1])[: len(frames)]
        frames *= (power / (power + gain(rng.uniform(-35, -18)) ** 2))[:, None]
    return np.rint(np.clip(sound * gain(level_db), -1, 1) * 32767) / np.float32(32768)
