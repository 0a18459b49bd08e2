"""Take the steps of one study or of all. A finished step leaves a note, and is then skipped."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from floorcast.errors import FloorcastError
from floorcast.formats.files import read_json, write_json, write_text
from floorcast.report.results import Results
from floorcast.report.run_page import write_report, write_run_report
from floorcast.report.tables import Table
from floorcast.settings import digest, merge
from floorcast.store.ledger import declare_look, looks
from floorcast.store.locks import refuse_foreign, sole_writer
from floorcast.store.prepare import prepare
from floorcast.store.runs import Run
from floorcast.store.seal import freeze
from floorcast.store.store import Store
from floorcast.studies.reproduction import checks
from floorcast.studies.reproduction.steps import STEPS, STUDIES, TESTED, TRAINED_BASE, plan
from floorcast.studies.reproduction.tables import result_tables
from floorcast.training.jobs import Workers

DONE, EARLIER_LOOK = "steps", "the reported stage-one study"
SEALED = "Stages one and two train on Session 12 too, so their tables come only with --test."


def study(
    name: str,
    output: str | Path,
    easycom: str | Path | None = None,
    egospeak: str | Path | None = None,
    base: str | Path | None = None,
    changes: Mapping[str, Any] | None = None,
    *,
    test: bool = False,
    rehearse: bool = False,
    workers: Workers | None = None,
    say: Callable[[str], object] = print,
) -> dict[str, Run]:
    """Returns the runs by recipe. `changes` are settings by step, such as `{"omni": {...}}`."""
    if name not in (*STUDIES, "all"):
        raise FloorcastError(f"there is no study {name}; choose from {', '.join(STUDIES)}, all")
    for step in set(changes or ()) - set(STEPS):
        raise FloorcastError(f"--set {step}: name a step first, one of {', '.join(STEPS)}")
    folder, workers = Path(output), workers or Workers()
    studies = STUDIES if name == "all" else (name,)
    given = {"easycom": easycom, "egospeak": egospeak, "base": base}
    paths = {key: None if path is None else Path(path).resolve() for key, path in given.items()}
    refuse_foreign(folder, DONE, "study's folder", own=("rehearsal",))
    checks.require_extras(plan(studies, True))
    if rehearse:
        from floorcast.studies.reproduction.rehearsal import make_rehearsal

        checks.check_files([key for key in paths if paths[key]], paths, paths["base"])
        folder = folder / "rehearsal"
        paths = {"easycom": folder / "corpus", "egospeak": folder / "corpus", "base": None}
    with sole_writer(folder):
        pipeline = Pipeline(folder, paths, workers)
        steps = plan(studies, trains_base=not pipeline.base)
        pipeline.settings = merge(make_rehearsal(folder) if rehearse else {}, changes or {})
        waiting = [step for step in steps if not pipeline.is_done(step)]
        pipeline.check(waiting, rehearse)
        say(pipeline.plan_table(steps, waiting, rehearse).text())
        for step in waiting:
            print(f"step {steps.index(step) + 1} of {len(steps)}: {step}", file=sys.stderr)
            pipeline.take(step)
        runs = {step: Run(folder / step) for step in steps if STEPS[step].action == "run"}
        if test:
            pipeline.test(runs)
        _report(folder, name, runs, say)
    return runs


class Pipeline:
    def __init__(self, folder: Path, paths: dict[str, Path | None], workers: Workers) -> None:
        self.folder, self.paths, self.workers = folder, paths, workers
        self.store, self.settings = folder / "store", dict[str, Any]()
        self.base = paths["base"] or self._note("base").get("base")
        if self.base == str(folder.resolve() / TRAINED_BASE):
            self.base = None

    def _note(self, step: str) -> dict[str, Any]:
        path = self.folder / DONE / f"{step}.json"
        return read_json(path) if path.exists() else {}

    def _changes(self, step: str) -> dict[str, Any]:
        changes, starts_from = dict(self.settings.get(step, {})), STEPS[step].base
        if starts_from:
            own = self.base if starts_from == TRAINED_BASE else None
            changes["base"] = str(own or self.folder.resolve() / starts_from)
        if "speaker-estimator" in STEPS[step].needs:
            changes["run"] = str(self.folder.resolve() / "speaker-estimator")
        return changes

    def is_done(self, step: str) -> bool:
        """Settings that are left out now are those that the step was taken with."""
        if not (self.folder / DONE / f"{step}.json").exists():
            return False
        note = self._note(step)
        if digest(merge(note, self._changes(step))) != digest(note):
            raise FloorcastError(
                f"{self.folder} took {step} with other settings; use another folder"
            )
        return True

    def check(self, waiting: list[str], rehearse: bool) -> None:
        from floorcast import registry
        from floorcast.training.recipe import load_recipe

        checks.check_files(waiting, self.paths, self.paths["base"])
        checks.check_disk([] if rehearse else waiting, self.folder)
        if not self.workers.ray:
            checks.check_device([] if rehearse else waiting, self.workers.device)
        for step in waiting:
            if STEPS[step].action == "run":
                load_recipe(step, self._changes(step))
            elif STEPS[step].action == "extract":
                registry.find("features", step).Extractor.Options.parse(self._changes(step), step)

    def plan_table(self, steps: list[str], waiting: list[str], rehearse: bool) -> Table:
        from floorcast.models.devices import choose_device

        on_gpu = bool(self.workers.ray) or choose_device(self.workers.device).type != "cpu"
        minutes = {s: STEPS[s].gpu_minutes if on_gpu else STEPS[s].cpu_minutes for s in waiting}
        times = {step: "seconds" if rehearse else _duration(own) for step, own in minutes.items()}
        rows = [[f"{STEPS[step].action} {step}", times.get(step, "done")] for step in steps]
        total = "a few minutes" if rehearse else _duration(sum(minutes.values()))
        caption = f"Roughly {total} in all, with one worker on {'a GPU' if on_gpu else 'a CPU'}."
        return Table("Plan", ["Step", "Time"], rows, caption if waiting else "")

    def take(self, step: str) -> None:
        from floorcast.training.extract import extract
        from floorcast.training.runner import run_recipe

        action, changes = STEPS[step].action, self._changes(step)
        (self.folder / DONE).mkdir(exist_ok=True)
        if action == "prepare":
            facts = prepare(step, self.paths[step] or "", self.store, changes).facts
            if not (check := facts.get("label_check", {"passed": True}))["passed"]:
                raise FloorcastError(
                    f"{check['message']} Give an option as --set easycom.KEY=VALUE"
                )
        elif action == "extract":
            extract(self.store, step, changes, workers=self.workers)
        else:
            run_recipe(step, self.store, self.folder / step, changes, self.workers)
        write_json(self.folder / DONE / f"{step}.json", changes)

    def test(self, runs: dict[str, Run]) -> None:
        """Nothing is looked at until everything is frozen."""
        from floorcast.training.runner import score_test

        for run in runs.values():
            freeze(run)
            write_run_report(run)
        store = Store(self.store)
        declared = any(look.what == EARLIER_LOOK for look in looks(store))
        if "stage-one" in runs and not declared and not store.facts.get("synthetic"):
            declare_look(store, EARLIER_LOOK)
        for step in (step for step in TESTED if step in runs):
            if not (note := self.folder / DONE / f"{step}-test.json").exists():
                score_test(runs[step].path, self.workers.device)
                write_json(note, {})


def _report(folder: Path, name: str, runs: dict[str, Run], say: Callable[[str], object]) -> None:
    shown = {step: Results(run) for step, run in runs.items() if step in (*STUDIES, *TESTED)}
    ready = [own for step, own in shown.items() if step not in TESTED or own.split == "test"]
    tables = [table for results in ready for table in result_tables(results)]
    for table in tables:
        say(f"\n{table.title}\n{table.text()}")
    if ready:
        write_text(folder / f"{name}.md", "\n".join(table.markdown() for table in tables))
        write_report(folder / f"{name}.html", [results.run for results in ready])
        say(f"\n{folder / name}.html")
    if len(ready) < len(shown):
        say(f"\n{SEALED}")


def _duration(minutes: float) -> str:
    return f"{minutes:.0f} min" if minutes < 100 else f"{minutes / 60:.0f} h"
