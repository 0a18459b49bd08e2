"""An audit's folder, with the page on which a person reviews its sample."""

from collections import defaultdict
from pathlib import Path

from floorcast.annotations.opportunities import QUESTIONS, WEARER_NAME, passage_s, transcript
from floorcast.annotations.plan import PLAN, Plan
from floorcast.annotations.table import Moment
from floorcast.errors import FloorcastError
from floorcast.formats.files import atomic, write_json
from floorcast.report.excerpts import sound_excerpts
from floorcast.report.shell import write_page
from floorcast.store.store import Store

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
            "turns": transcript(store.recording(moment.recording), moment),
            "sound": sounds[moment],
        }
        for moment in (item.moment for item in plan.items)
    ]
    data = {"audit": plan.name, "questions": QUESTIONS, "wearerName": WEARER_NAME, "items": items}
    with atomic(folder) as draft:
        write_json(draft / PLAN, plan.sealed())
        write_page(draft / PAGE, PAGE, title="Review entry and yield opportunities", data=data)
