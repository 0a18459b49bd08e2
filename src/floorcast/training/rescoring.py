"""Score a tested run's stored forecasts again, with annotations. It needs no torch."""

from pathlib import Path

from floorcast.annotations.plan import read_plan
from floorcast.annotations.table import Annotations
from floorcast.errors import FloorcastError
from floorcast.report.run_page import write_run_report
from floorcast.store.ledger import reopen_test
from floorcast.store.locks import sole_writer
from floorcast.store.runs import Run
from floorcast.store.seal import require_frozen
from floorcast.training.scoring import rescore_test


def score_test_again(path: str | Path, annotations: Path, audit: Path | None = None) -> Run:
    """Score the forecasts of an earlier look with these annotations. No model runs."""
    run = Run(path)
    with sole_writer(run.path):
        seal, store = require_frozen(run, new_annotations=True), run.store()
        if not run.recipe.forecasts:
            raise FloorcastError(f"{run.path} is not a forecaster's run, so it has no events")
        if not (run.path / "scores" / "test.json").is_file():
            raise FloorcastError(
                f"{run.path} has no test forecasts to score again; run `floorcast test` on it "
                "without --annotations first, which is a look"
            )
        table = Annotations(annotations)
        table.check(store)
        if {moment.recording for moment in table.current}.isdisjoint(store.names("test")):
            raise FloorcastError(f"{annotations} has no row for a test recording")
        what = f"{run.path.resolve()}, with {annotations.resolve()} (version {table.version})"
        what += f" and {read_plan(audit).name}" if audit else ""
        rescore_test(run, reopen_test(store, what, seal), annotations, audit)
        write_run_report(run)
    return run
