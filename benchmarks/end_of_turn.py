"""At the pauses of real calls, does the other party speak next? `enter` beside Smart Turn.

It also counts which real backchannels and takeovers stop the wearer, beside Pipecat's default.
"""

from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

import floorcast
from benchmarks._barge_ins import count_barge_ins
from benchmarks._common import Size
from benchmarks._pauses import calls
from floorcast.frontend.resample import ROW_SAMPLES
from floorcast.voice.peers import SmartTurn


def pause_scores() -> tuple[np.ndarray, dict[str, np.ndarray]]:
    model, smart_turn, rows = floorcast.load(), SmartTurn(), []
    for speaker, other, pauses in calls():
        alone, helped, position = model.stream().push(speaker, other), model.stream(), 0
        for pause in pauses:
            complete, start = smart_turn.complete(pause.turn), pause.row * ROW_SAMPLES
            helped.push(speaker[position:start], other[position:start])
            helped.push_turn_score(complete)
            position = start + ROW_SAMPLES
            both = helped.push(speaker[start:position], other[start:position])
            rows.append((pause.other_next, alone.enter[pause.row], complete, both.enter[0]))
    truth, *scores = np.array(rows).T
    return truth, dict(zip(["enter", "smart_turn", "combined"], scores, strict=True))


def main(size: Size) -> dict[str, Any]:
    truth, scores = pause_scores()
    draws = np.random.default_rng(0).integers(len(truth), size=(1000, len(truth)))
    figures = {}
    for name, score in scores.items():
        interval = np.percentile([roc_auc_score(truth[d], score[d]) for d in draws], [2.5, 97.5])
        figures[f"{name}_auc"] = round(roc_auc_score(truth, score), 3)
        figures[f"{name}_interval"] = interval.round(3).tolist()
    return {
        "pauses": len(truth),
        "turn_ends": int(truth.sum()),
        **figures,
        "barge_ins": count_barge_ins(),
        "target_met": figures["enter_auc"] >= 0.72,
    }
