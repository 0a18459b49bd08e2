"""At the pauses of real calls, does the other party speak next? `enter` beside Smart Turn.

The turn-end model trained on `bank`, so each of those calls is scored by the fold that left it out.
It also counts which real backchannels and takeovers stop the wearer, beside Pipecat's default.
"""

from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks._barge_ins import count_barge_ins
from benchmarks._bundled import CALL_SETS, model_without
from benchmarks._common import CACHE, Size, data
from floorcast.frontend.resample import RATE
from floorcast.metrics.cut_offs import Scores, sweep
from floorcast.timeline.rows import ROW_S
from floorcast.voice.train.pauses import STOP_SAMPLES, call_sides
from floorcast.voice.train.peer_evidence import at_pauses, peer_evidence

LEAD = 0.07


def pause_scores(name: str) -> dict[str, np.ndarray]:
    columns = []
    for side in (side for side in call_sides(data(f"recordings/{name}")) if side.pauses):
        model, (texts, scores) = model_without(side.call), peer_evidence(side, CACHE / "peers")
        columns.append(
            {
                "length_s": [np.inf if p.other_next else p.samples / RATE for p in side.pauses],
                "asked_s": [(p.row + 1) * ROW_S - p.at / RATE for p in side.pauses],
                "enter": at_pauses(model, side).enter,
                "smart_turn": scores,
                "with_whisper": at_pauses(model, side, texts).enter,
                "with_smart_turn": at_pauses(model, side, scores=scores).enter,
            }
        )
    return {key: np.concatenate([own[key] for own in columns]) for key in columns[0]}


def main(size: Size) -> dict[str, Any]:
    sets = {name: pause_scores(name) for name in CALL_SETS[: 1 if size.quick else None]}
    systems, rng = list(sets["calls"])[2:], np.random.default_rng(0)

    def aucs(own: dict[str, np.ndarray], at: Any = slice(None)) -> list[float]:
        return [roc_auc_score(np.isinf(own["length_s"][at]), own[name][at]) for name in systems]

    def resampled(own: dict[str, np.ndarray]) -> list[float]:
        return aucs(own, rng.integers(len(own["enter"]), size=len(own["enter"])))

    by_set = {name: aucs(own) for name, own in sets.items()}
    by_set["mean"] = np.mean(list(by_set.values()), axis=0).tolist()
    draws = np.mean([[resampled(own) for _ in range(1000)] for own in sets.values()], axis=0)
    enter, smart_turn, with_whisper, _ = by_set["mean"]
    pooled = {key: np.concatenate([own[key] for own in sets.values()]) for key in sets["calls"]}
    asked_s = np.full_like(pooled["asked_s"], STOP_SAMPLES / RATE)
    swept = {
        "floorcast": Scores(pooled["asked_s"][:, None], pooled["enter"][:, None]),
        "smart_turn": Scores(asked_s[:, None], pooled["smart_turn"][:, None]),
        "timer": None,
    }
    return {
        "pauses": {name: len(own["enter"]) for name, own in sets.items()},
        "auc": {
            n: dict(zip(systems, np.round(own, 3).tolist(), strict=True))
            for n, own in by_set.items()
        },
        "lead": round(enter - smart_turn, 3),
        "lead_interval": np.percentile(draws[:, 0] - draws[:, 1], [2.5, 97.5]).round(3).tolist(),
        "swept": {
            name: {
                k: round(v, 2) for k, v in sweep(pooled["length_s"], own).operating_points().items()
            }
            for name, own in swept.items()
        },
        "barge_ins": count_barge_ins(),
        "notes": ["Both sets chose the model's design."],
        "target_met": enter - smart_turn >= LEAD and with_whisper >= enter,
    }
