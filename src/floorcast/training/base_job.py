"""`--base RUN:CONDITION[:SEED]`: which job of an earlier run a base comes from."""

import re
from pathlib import Path
from typing import Any

from floorcast.errors import FloorcastError
from floorcast.store.runs import Job, Run
from floorcast.training.recipe import Recipe


def with_base_job(recipe: Recipe) -> Recipe:
    """The recipe with a plain path in `base`, and the job that followed it in `base_job`."""
    if not Path(recipe.base).exists():  # a folder's own name may hold a colon
        for colon in reversed(list(re.finditer(":", recipe.base))):
            path, job = recipe.base[: colon.start()], recipe.base[colon.end() :]
            if path and Path(path).exists():
                recipe = recipe.model_copy(update={"base": path, "base_job": job})
                break
    if recipe.base_job and not (recipe.base and Path(recipe.base).is_dir()):
        raise FloorcastError(f"--base is not a run's folder, so it has no job {recipe.base_job}")
    return recipe


def base_table(recipe: Recipe, condition: str) -> dict[str, Any] | None:
    """A condition's `[model.base]`."""
    model = recipe.task_settings(condition).get("model")
    base = model.get("base") if isinstance(model, dict) else None
    return base if isinstance(base, dict) else None


def named_jobs(run: Run, name: str) -> list[Job]:
    """The jobs with a base that go by `CONDITION` or `CONDITION:SEED`; all, for no name."""
    recipe = Recipe.parse(run.recipe, run.path)
    jobs = [job for job in run.jobs if base_table(recipe, job.condition) is not None]
    if not jobs:
        raise FloorcastError(f"the run {run.path} has no base")
    named = [job for job in jobs if name in ("", job.condition, job_name(job))]
    if not named:
        choices = ", ".join(map(job_name, jobs))
        raise FloorcastError(f"{run.path} has no job {name} with a base; choose from {choices}")
    return named


def job_name(job: Job) -> str:
    return f"{job.condition}:{job.seed}"
