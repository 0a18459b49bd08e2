"""One corpus from EasyCom, from EgoSpeak's arrays, or from both, in whichever order they come."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from floorcast.corpora.recording import Corpus, Recording
from floorcast.errors import FloorcastError
from floorcast.store.store import Store
from floorcast.studies.easycom.dataset import Options, read_recordings, read_transcripts
from floorcast.studies.easycom.label_check import check_labels
from floorcast.studies.easycom.labels import LENGTH_SLACK_ROWS
from floorcast.studies.easycom.released import Released
from floorcast.studies.easycom.sessions import (
    FRAMES_PER_ROW,
    FULL_CLIP_FRAMES,
    SESSIONS,
    SYNTHETIC,
    VIEW,
)
from floorcast.timeline.rows import BACKGROUND

NAME = "easycom"
GAPS_UNKNOWN = (
    "EgoSpeak's arrays alone do not show recording gaps, so gaps are unknown and each session "
    "counts as one stretch. Nor do they show overlap, so yield is unavailable."
)
CLIP_ENDS = (
    "No speech is labelled on a full clip's last row, which fakes a pause each minute. Dense "
    "targets keep those rows, and events censor them."
)


def join(
    existing: Corpus | None,
    options: Options,
    root: Path | None = None,
    released: Released | None = None,
) -> Corpus:
    """The part that is not given, and each option that is not, come from the store."""
    known = existing.facts if existing and existing.name == NAME else {}
    chosen = known.get("options", {}) | options.model_dump(exclude_unset=True)
    options = Options.parse(chosen, "prepare")
    if root is None and "easycom" in known:
        root = Path(known["easycom"])
        if not root.is_dir():
            raise FloorcastError(f"EasyCom has left {root}; run `prepare easycom` on its new place")
    if existing and released is None and "egospeak" in known:
        stored = {recording.name: recording.arrays["classes"] for recording in existing.recordings}
        classes = {session: np.array(stored[session.name]) for session in SESSIONS}
        released = Released(classes, known["egospeak"]["synthetic"], {})
    if root:
        recordings, facts = _with_transcripts(root, released, options)
    else:
        recordings, facts = _without_transcripts(released)
    facts["options"] = options.model_dump(exclude_defaults=True)
    if released:
        _add_released_facts(facts, released)
    if _clips_end_in_pauses(recordings):
        facts["caveats"].append(CLIP_ENDS)
        recordings = [_censor(recording, _clip_ends(recording)) for recording in recordings]
    return Corpus(NAME, recordings, facts, released.features if released else {})


def _without_transcripts(released: Released | None) -> tuple[list[Recording], dict[str, Any]]:
    assert released is not None
    recordings = [
        Recording(
            session.name,
            session.split,
            len(classes),
            [VIEW],
            None,
            calibration=session.calibration,
            arrays={"classes": classes},
        )
        for session, classes in released.classes.items()
    ]
    return recordings, {"synthetic": False, "gaps_known": False, "caveats": [GAPS_UNKNOWN]}


def _with_transcripts(
    root: Path, released: Released | None, options: Options
) -> tuple[list[Recording], dict[str, Any]]:
    transcripts, caveats = read_transcripts(root), []
    rows = {session: transcript.rows(options) for session, transcript in transcripts.items()}
    facts = {"easycom": str(root), "synthetic": (root / SYNTHETIC).exists(), "gaps_known": True}
    if released:
        facts["label_check"] = result = check_labels(transcripts, released.classes, options)
        if any(abs(len(released.classes[s]) - rows[s]) > LENGTH_SLACK_ROWS for s in SESSIONS):
            raise FloorcastError(
                "EasyCom and EgoSpeak's arrays differ in length, so they are not joined; the "
                f"arrays can still go alone into another store. {result['message']}"
            )
        rows = {session: len(classes) for session, classes in released.classes.items()}
        caveats += [] if result["passed"] else [result["message"]]
    for session in (session for session in SESSIONS if not rows[session]):
        raise FloorcastError(f"{root}: {session.name} is shorter than one row")
    recordings, origins = read_recordings(transcripts, rows, options)
    for session, recording in zip(SESSIONS, recordings, strict=True):
        if released:  # they stay the dense targets even where the transcripts disagree
            recording.arrays["classes"] = released.classes[session]
        elif options.overlap != "wearer":
            recording.arrays["classes"] = transcripts[session].classes(options, recording.rows)
    if options.changes:
        caveats.append(f"Transcripts were read with {' '.join(options.changes)}.")
    caveats += [
        f"No {kind} box shows whether x counts the banner; it is taken to (see --{kind}-origin)."
        for kind, origin in origins.items()
        if origin is None
    ]
    recordings = [_censor(recording, _redacted_rows(recording)) for recording in recordings]
    return recordings, facts | {"box_origins": origins, "caveats": caveats}


def _add_released_facts(facts: dict[str, Any], released: Released) -> None:
    """`released` says that figures compare with the ones reported for EgoSpeak's weights."""
    facts["egospeak"] = {"synthetic": released.synthetic}
    facts["synthetic"] |= released.synthetic
    # Session 3 has no gap, so its length is the published one however gaps were treated.
    whole = SESSIONS[2]
    apart = abs(len(released.classes[whole]) - whole.frames // FRAMES_PER_ROW)
    facts["released"] = not facts["synthetic"] and apart <= LENGTH_SLACK_ROWS


def _redacted_rows(recording: Recording) -> list[int]:
    gaps = (clip for clip in recording.clips if not clip.video)
    return [gap.first_row + row for gap in gaps for row in range(gap.rows)]


def _clip_ends(recording: Recording) -> list[int]:
    """The last row of each clip that another follows."""
    if recording.clips:
        return [clip.first_row - 1 for clip in recording.clips[1:]]
    full = FULL_CLIP_FRAMES // FRAMES_PER_ROW
    return list(range(full - 1, recording.rows - 1, full))


def _clips_end_in_pauses(recordings: list[Recording]) -> bool:
    """Speech runs up to some clip's last row, but covers none. Test sessions have no say."""
    before = last = False
    for recording in recordings:
        if recording.split != "test":
            speech = recording.labels(VIEW).classes != BACKGROUND
            ends = np.array(_clip_ends(recording), int)
            before, last = before or bool(speech[ends - 1].any()), last or bool(speech[ends].any())
    return before and not last


def _censor(recording: Recording, rows: list[int]) -> Recording:
    censored = tuple(sorted({*recording.censored_rows, *rows}))
    return dataclasses.replace(recording, censored_rows=censored)


def require_label_check(store: Store) -> None:
    """EasyCom's transcripts must give the released targets. Other corpora have nothing to check."""
    if store.corpus != NAME:
        return
    if "label_check" not in store.facts:
        missing = "egospeak" if "easycom" in store.facts else "easycom"
        raise FloorcastError(
            "a sidecar needs the label check, which compares EasyCom's transcripts with EgoSpeak's "
            f"targets: run `floorcast prepare {missing} SOURCE -o {store.path}`"
        )
    if not store.facts["label_check"]["passed"]:
        raise FloorcastError(store.facts["label_check"]["message"])
