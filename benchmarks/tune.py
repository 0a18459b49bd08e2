"""`tune` on two hours of rendered calls, with usual pauses and with pauses twice as long.

Each tuned model is then evaluated on an hour of new calls, in other voices.
"""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import _scripts
from benchmarks._common import Size
from benchmarks.policy import unseen_voices
from floorcast.agents.evaluation.evaluate import evaluate_calls
from floorcast.agents.evaluation.tuning import tune
from floorcast.corpora.scenes.acoustics import gain
from floorcast.corpora.scenes.noise import hiss
from floorcast.corpora.scenes.voices import Voice
from floorcast.formats.media import write_sound
from floorcast.frontend.resample import RATE
from floorcast.metrics.cut_offs import sweep

CALL_S, WANTED_PERCENT, JOBS = 180, 10, 2
SHOWN = ("cut_off_percent", "mean_delay_s")


def write_calls(folder: Path, voices: list[Voice], count: int, slowness: float) -> Path:
    folder.mkdir()
    for seed in range(count):
        rng = np.random.default_rng([seed, count])
        caller, agent = (voices[at] for at in rng.permutation(len(voices))[:2])
        sound, now_s = np.stack([hiss((CALL_S + 90) * RATE, rng) * gain(-40)] * 2), 0.5
        while now_s < CALL_S:
            said = (
                _scripts.agent_turn(agent, rng),
                _scripts.caller_turn(caller, rng, False, slowness),
            )
            for side, turn in zip((1, 0), said, strict=True):
                sound[side, round(now_s * RATE) :][: len(turn.sound)] += turn.sound
                now_s += turn.seconds + rng.uniform(0.4, 1.5)
        samples = sound[:, : round(now_s * RATE)] * gain(-26)
        write_sound(folder / f"{seed}.wav", samples, RATE, "pcm_s16le")
    return folder


def main(size: Size) -> dict[str, Any]:
    (tuning, others), count, figures = unseen_voices(), 4 if size.quick else 40, {}
    for name, slowness, wanted in [("slow", 2, WANTED_PERCENT), ("usual", 1, None)]:
        with tempfile.TemporaryDirectory() as folder:
            home = Path(folder)
            calls = write_calls(home / "calls", tuning, count, slowness)
            summary = tune([calls], "1", home / "model", cut_off_percent=wanted, jobs=JOBS)
            new = write_calls(home / "new", others, count // 2, slowness)
            before, after = (
                evaluate_calls([new], "1", model, peers=False, jobs=JOBS)
                for model in (None, home / "model")
            )
        found = {
            "held_out": summary["after"],
            "new_before": before.summary(),
            "new": after.summary(),
        }
        timer_s = sweep(after.moments.lengths_s).delay_at(found["new"]["cut_off_percent"])
        figures[name] = {key: {k: own[k] for k in SHOWN} for key, own in found.items()}
        figures[name] |= {"timer_delay_s": round(timer_s, 2), "policy": summary["policy"]}
    slow, (old, own) = figures["slow"], (figures["usual"][key] for key in ("new_before", "new"))
    met = abs(slow["held_out"]["cut_off_percent"] - WANTED_PERCENT) <= 3
    met &= slow["new"]["mean_delay_s"] < slow["timer_delay_s"]
    met &= own["cut_off_percent"] <= old["cut_off_percent"] + 1
    met &= own["mean_delay_s"] <= old["mean_delay_s"] + 0.05
    return {"synthetic": True, **figures, "target_met": met}
