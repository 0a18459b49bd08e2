"""Read a store, run or model of an earlier format as one of today's, with the meaning that it had.

This happens in memory. A stored file is never rewritten, so a frozen run's hashes stay valid.
"""

import copy
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

Index = dict[str, Any]  # the content of store.json, run.json or model.json

# Today's names for files and tensors, and those of format 1.
_RENAMED = {
    "voice_activity.onnx": "listener.onnx",
    "word_encoder.onnx": "reader.onnx",
    "activity.interaction": "activity.habits",
    "words.encodings": "words.readings",
    "mode.slot": "seats.seated",
    "prosody": "ending",
}
_TASKS = {"listen": "voice-activity", "ending": "prosody", "read": "word-encoder"}
_VOICE_KEYS = {"retime", "pooled", "detected", "both_modes", "message_width", "events_by_rule"}
_STAGES_BY_INPUT = {  # format 1 did not list them
    b"activity.": ["voice-activity", "activity", "turn-end"],
    b"words.ids": ["word-ids"],
    b"words.readings": ["word-encoder"],
    b"seats.seated": ["speaker-slots"],
}


def migrate_store(index: Index) -> Index:
    _move(index["facts"], "audit", index["facts"], "label_check")
    return index


def migrate_model(index: Index, folder: Path) -> Index:
    if index["format_version"] > 1:
        return index
    index, network = copy.deepcopy(index), (folder / "forecaster.onnx").read_bytes()
    needed = [name for text, own in _STAGES_BY_INPUT.items() if text in network for name in own]
    stages: Index = {name: {} for name in ["features", *needed, "forecaster"]}
    if isinstance(weights := index.pop("ending", None), dict) and "turn-end" in stages:
        _move(weights, "taught", weights, "distilled")
        stages["turn-end"] = weights
    _move(index, "stages", index, "features")
    return index | {"format_version": 2, "stages": stages, "renamed": _RENAMED}


def migrate_run(index: Index) -> Index:
    index = copy.deepcopy(index)
    while (version := index["format_version"]) in RUN_STEPS:
        RUN_STEPS[version](index)
        index["format_version"] = version + 1
    return index


def _from_1(index: Index) -> None:
    text = json.dumps(index["recipe"]).replace('"activity.habits"', '"activity.interaction"')
    recipe = index["recipe"] = json.loads(text)
    recipe.setdefault("base_job", "")
    recipe["task"], index["renamed"] = _TASKS.get(recipe["task"], recipe["task"]), _RENAMED
    for settings in (recipe, *recipe["conditions"].values()):
        model = settings.get("model") or {}
        head = model.get("head") or {}
        _move(settings, "unseated", settings, "pooled")
        _move(head, "mirrored", head, "both_modes")
        _move(head, "seat_notes", head, "message_width")
        for name, branch in (model.get("branches") or {}).items():
            if not isinstance(branch, dict):
                continue
            shared = ((recipe.get("model") or {}).get("branches") or {}).get(name) or {}
            if (shared | branch).get("kind", name) == "states":
                branch["kind"] = "states-mlp"
            if branch.get("gets") == "delayed":  # in format 1, who is visible was late too
                branch["gets"] = "time-shifted"
            _move(branch, "heard", settings, "detected")
            if "reader" in branch:
                branch["kind"] = "encoded-words" if branch.pop("reader") else "words"
                recipe["task"] = "voice-forecast"
        if {*settings, *head} & _VOICE_KEYS:
            recipe["task"] = "voice-forecast"


def _move(old_table: Index, old: str, new_table: Index, new: str) -> None:
    if old in old_table:
        new_table[new] = old_table.pop(old)


RUN_STEPS: dict[int, Callable[[Index], None]] = {1: _from_1}  # each to the next format, in place
