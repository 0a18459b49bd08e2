"""The bundled model on conversation of kinds that it never trained on."""

from typing import Any

import floorcast
from benchmarks._bundled import (
    DENSE,
    ami_persistence,
    forecast_view,
    headline,
    pooled_view,
    views_of,
)
from benchmarks._common import Size, data
from floorcast.corpora.readers import folder
from floorcast.formats.transcripts import read_rttm
from floorcast.frontend.activity import activity_ticks
from floorcast.frontend.media_rows import load_sound
from floorcast.timeline.rows import Labels
from floorcast.voice.train.synthesis.silero import Silero

GRU_MAP = 70.6  # a plain GRU's on chime6, with pooled speakers


def main(size: Size) -> dict[str, Any]:
    model = floorcast.load()
    views = views_of(folder.prepare(data("chime6"), folder.Options()).recordings, "group")
    labels = [recording.labels(view) for recording, view in views]
    group = ami_persistence("group", size)
    chime = headline(labels, [forecast_view(model, *view) for view in views])
    pooled = headline(labels, [forecast_view(model, *pooled_view(*view)) for view in views])
    chime_baseline = headline(labels, [group.forecast(v.wearer, v.others) for v in labels])

    pair, silero = ami_persistence("pair", size), Silero()
    labels, own, peer = [], [], []
    for path in sorted(data("recordings/calls").glob("*.flac")):
        heard = [silero.rows(channel) > 0.5 for channel in load_sound(path)]
        for wearer in (0, 1):
            own.append(model.predict(path, wearer))
            rows = len(own[-1])
            peer.append(pair.forecast(heard[wearer][:rows], heard[1 - wearer][:rows]))
            ticks = activity_ticks(read_rttm(path.with_suffix(".rttm")), [f"ch{wearer}"], rows)
            labels.append(Labels.unbroken(*ticks[:, -1].T))
    calls, calls_baseline = headline(labels, own), headline(labels, peer)
    return {
        "chime6": chime,
        "chime6_pooled": pooled,
        "chime6_persistence_mean_map": chime_baseline["mean_map"],
        **{f"calls_{name}": calls[name] for name in DENSE},
        **{f"calls_silero_persistence_{name}": calls_baseline[name] for name in DENSE},
        "notes": ["These are development sets: they chose parts of the model's design."],
        "target_met": pooled["mean_map"] >= GRU_MAP,
    }
