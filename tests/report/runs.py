"""Finished runs without training: each condition's forecast knows a set amount of the future."""

import dataclasses
import os
import zlib

import numpy as np

from floorcast.corpora.recording import Corpus, View
from floorcast.formats.files import write_json
from floorcast.store.recipe import Recipe
from floorcast.store.runs import FORMAT_VERSION, Run
from floorcast.store.store import Store, write_store
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import cutoffs_s
from floorcast.timeline.windows import EVENT, KINDS, find_windows
from floorcast.training.scoring import score_run
from tests.factories import recording

MARKUP = "</script></title><img src=x onerror=alert(1)><!--{{ 7 * 7 }}\"'"


def make_store(path, corpus="made-up", facts=None, change=None, select=3):
    """Each recording has one view and lasts three minutes."""
    splits = ["train", *["select"] * select, "test"]
    recordings = []
    for index, split in enumerate(splits):
        made = recording(f"talk{index}", split, index, 180, calibration=split == "train")
        made = dataclasses.replace(made, views=[View("wearer", "group", ("A",))])
        recordings.append(change(made) if change else made)
    return write_store(path, Corpus(corpus, recordings, facts or {}))


def make_run(path, store, skills, *, epochs=None, splits=("calibration", "select"), **settings):
    """A skill is how much a forecast knows, or three: for the ten horizons, entry and yield.

    A dict gives one for each seed. Conditions of equal skill make the same forecasts.
    """
    features = settings.pop("features", {})
    fields = {"seeds": [0, 1], "conditions": {name: {} for name in skills}, "modes": ["group"]}
    recipe = Recipe.parse(fields | {"scoring": {"resamples": 100}} | settings, "recipe")
    index = {
        "format_version": FORMAT_VERSION,
        "store": str(store.path),
        "store_from_run": os.path.relpath(store.path, path),
        "recipe": recipe.model_dump(mode="json"),
        "features": features,
    }
    write_json(path / "run.json", index)
    run = Run(path)
    for job in run.jobs:
        count = (epochs or {}).get(job.condition, 4)
        summary = {"epochs": [{}] * count, "steps": 10 * count, "seconds": 1.5, "device": "cpu"}
        summary |= {
            "parameters": 900,
            "trained_parameters": 100,
            "checkpoint": "checkpoint_last.pt",
        }
        write_json(run.folder(job) / "done.json", summary)
        skill = skills[job.condition]
        for split in splits:
            for talk, view in run.views(store, split):
                rng = np.random.default_rng([job.seed, zlib.crc32(talk.name.encode())])
                known = skill[job.seed] if isinstance(skill, dict) else skill
                forecast = _forecast(talk.labels(view), rng, *np.broadcast_to(known, 3))
                run.write_forecast(job, talk, view, "kept", forecast)
    score_run(run, store, list(splits))
    return run


def _forecast(labels, rng, dense_skill, *event_skills):
    rows, fading = len(labels), np.linspace(1, 0.4, 10)[:, None]
    logits = dense_skill * fading * np.eye(3)[labels.future()[0]] + rng.normal(size=(rows, 10, 3))
    probs = np.exp(logits) / np.exp(logits).sum(axis=-1, keepdims=True)
    heads = []
    for kind, event_skill in zip(KINDS, event_skills, strict=True):
        windows, logit = find_windows(labels, kind), rng.normal(-1, 1, rows)
        logit[windows.rows()[0][windows.outcome == EVENT]] += event_skill
        heads.append(1 / (1 + np.exp(-logit)))
    extras = {"valid": np.ones(rows, bool)}
    return Forecast(cutoffs_s(rows), np.full((rows, 2), np.nan), probs, *heads, extras)


def save_forecasts(folder, store, skill=1, seed=0, valid=None):
    """Every recording's, as another system would leave them."""
    folder.mkdir()
    store = Store(store.path, sealed=False)
    for talk in map(store.recording, store.names()):
        rng = np.random.default_rng([seed, zlib.crc32(talk.name.encode())])
        probs = _forecast(talk.labels(talk.views[0]), rng, skill, 0, 0).probs
        np.savez(folder / talk.name, probs=probs, **{} if valid is None else {"valid": valid})
    return folder
