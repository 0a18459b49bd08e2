"""An audit's folder, with the page on which a person reviews its sample."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from floorcast.annotations.opportunities import QUESTIONS, WEARER_NAME, Turn, passage_s, transcript
from floorcast.annotations.plan import PLAN, Plan
from floorcast.annotations.table import Moment
from floorcast.corpora.recording import Recording, View
from floorcast.errors import FloorcastError
from floorcast.formats.files import atomic, write_json
from floorcast.metrics.reference import window_marked
from floorcast.report.excerpts import sound_excerpts
from floorcast.report.shell import write_page
from floorcast.store.store import Store
from floorcast.timeline.rows import first_row_at
from floorcast.timeline.windows import find_windows

PAGE = "review.html"


def write_audit(folder: Path, plan: Plan, store: Store) -> None:
    """The page holds no label and no forecast. The plan beside it does hold the labels."""
    if folder.exists() and any(folder.iterdir()):
        raise FloorcastError(f"{folder} is not empty; an audit is never drawn over anything")
    by_recording = defaultdict(list)
    sounds: dict[Moment, str | None] = {}
    for item in plan.items:
        by_recording[item.moment.recording].append(item.moment)
    for name, moments in by_recording.items():
        excerpts = sound_excerpts(store.recording(name), list(map(passage_s, moments)))
        sounds |= dict(zip(moments, excerpts, strict=True))
    items = [
        {
            "recording": moment.recording,
            "wearer": ",".join(moment.wearer),
            "time_s": moment.time_ms / 1000,
            "kind": moment.kind,
            "turns": _turns(store.recording(moment.recording), moment),
            "sound": sounds[moment],
        }
        for moment in (item.moment for item in plan.items)
    ]
    data = {"audit": plan.name, "questions": QUESTIONS, "wearerName": WEARER_NAME, "items": items}
    with atomic(folder) as draft:
        write_json(draft / PLAN, plan.sealed())
        write_page(draft / PAGE, PAGE, title="Review entry and yield opportunities", data=data)


def _turns(recording: Recording, moment: Moment) -> list[Turn]:
    """A label with no wearer is shown from a side to which its question applies."""
    row = first_row_at(moment.time_ms)

    def misfit(view: View) -> tuple[bool, bool, str]:
        labels = recording.labels(view)
        (window,) = window_marked(find_windows(labels, moment.kind), np.array([row]))
        alone = np.flatnonzero(labels.wearer[:row] != labels.others[:row])
        had_floor = labels.wearer[alone[-1:]].any()
        return window < 0, had_floor != (moment.kind == "yield"), view.mode

    wearer = moment.wearer or tuple(sorted(min(recording.views, key=misfit).wearer))
    return transcript(recording, moment._replace(wearer=wearer))
