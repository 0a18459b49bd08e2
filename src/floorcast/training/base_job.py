"""`--base RUN:CONDITION[:SEED]`: which job of an earlier run a base comes from."""

import re
from pathlib import Path

from floorcast.errors import FloorcastError
from floorcast.store.recipe import Recipe
from floorcast.store.runs import Job, Run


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


def named_jobs(run: Run, name: str) -> list[Job]:
    """The jobs with a base that go by `CONDITION` or `CONDITION:SEED`; all, for no name."""
    jobs = [job for job in run.jobs if run.recipe.base_settings(job.condition) is not None]
    if not jobs:
        raise FloorcastError(f"the run {run.path} has no base")
    named = [job for job in jobs if name in ("", job.condition, job_name(job))]
    if not named:
        choices = ", ".join(map(job_name, jobs))
        raise FloorcastError(f"{run.path} has no job {name} with a base; choose from {choices}")
    return named


def job_name(job: Job) -> str:
    return f"{job.condition}:{job.seed}"
