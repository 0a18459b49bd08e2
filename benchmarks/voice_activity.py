"""Who speaks now, per row, beside Silero VAD: on real meetings, real headsets, and unseen noise."""

import itertools
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

import floorcast
from benchmarks._common import Size, data
from floorcast.corpora.scenes.acoustics import convolve, delay, gain, room_response
from floorcast.corpora.scenes.voices import load_mono
from floorcast.formats.tables import read_table
from floorcast.formats.transcripts import read_rttm
from floorcast.frontend.activity import activity_ticks
from floorcast.frontend.media_rows import load_sound
from floorcast.frontend.resample import RATE
from floorcast.runtime.model import Model
from floorcast.voice.train.synthesis.held_out import is_held_out_noise
from floorcast.voice.train.synthesis.silero import Silero


def _echo_taken_for_speech(model: Model) -> dict[str, float]:
    """Each side of the real calls as the wearer, with only its echo at -15 dB as others."""
    rng = np.random.default_rng(0)
    calls = sorted(data("recordings/calls").glob("*.flac"))
    voices = [channel for path in calls for channel in load_sound(path)]
    figures = {}
    for name, response in [("room", room_response(rng, 0.3, 8)), ("line", np.ones(1))]:
        heard = np.zeros(2)
        for voice, late_ms in itertools.product(voices, (40, 150, 290)):
            echo = delay(convolve(voice, response), late_ms * RATE // 1000) * gain(-15)
            heard += (model.stream().push(echo, voice).now > 0.5).sum(axis=0)
        figures[f"{name}_echo_false_percent"] = 100 * heard[1] / heard[0]
    return figures


def main(size: Size) -> dict[str, Any]:
    model, silero = floorcast.load(), Silero()
    figures = {}
    for name, wearer, sides in [("mixed", "none", [1]), ("headsets", "ch0", [0, 1])]:
        columns = []
        for path in sorted(data(f"recordings/{name}").glob("*.flac")):
            now = model.predict(path, wearer).now[:-1]  # the last cutoff is the clip's very end
            truth = activity_ticks(read_rttm(path.with_suffix(".rttm")), [wearer], len(now))[:, -1]
            for side, channel in zip(sides, load_sound(path), strict=True):
                columns.append([truth[:, side], now[:, side], silero.rows(channel)[: len(now)]])
        speech, own, peer = np.concatenate(columns, axis=1)
        figures[f"{name}_auc"] = roc_auc_score(speech, own)
        figures[f"{name}_silero_auc"] = roc_auc_score(speech, peer)

    table = read_table(data("noise/index.csv"), ["file", "start_s", "clip"])
    sounds = {file: load_mono(data("noise") / file) for file in set(table.text("file"))}
    clips = [
        sounds[file][int(start * RATE) :][: 5 * RATE]
        for file, start, clip in zip(
            table.text("file"), table.numbers("start_s"), table.text("clip"), strict=True
        )
        if is_held_out_noise(clip)
    ]
    figures["noise_false_percent"] = 100 * np.mean(
        [model.stream().push(c).now[:, 1] > 0.5 for c in clips]
    )
    figures["noise_silero_false_percent"] = 100 * np.mean([silero.rows(c) > 0.5 for c in clips])
    figures |= _echo_taken_for_speech(model)
    met = (
        figures["mixed_auc"] >= figures["mixed_silero_auc"] - 0.015
        and figures["headsets_auc"] > figures["headsets_silero_auc"]
        and figures["noise_false_percent"] <= 2
    )
    rounded = {name: round(float(value), 4) for name, value in figures.items()}
    notes = ["These are development sets: they guided the detector's training scenes."]
    return {**rounded, "noise_clips": len(clips), "notes": notes, "target_met": met}
