import json
import signal
import subprocess
import sys

from floorcast.corpora.recording import Corpus
from floorcast.store.locks import sole_writer
from floorcast.store.runs import Run
from floorcast.store.store import write_store
from tests.factories import recording
from tests.trees import snapshot

TIMED = ("done.json", "provenance.json", "report.html")

# Saves at every step, and dies in the middle of its nth write of a checkpoint.
KILLED = """
import itertools, os, signal, sys
from floorcast.cli import main
from floorcast.training import loop

loop.SAVE_EVERY_S, replace, writes = 0, os.replace, itertools.count(1)

def dying(draft, path):
    if str(path).endswith(".pt") and next(writes) == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
    replace(draft, path)

os.replace = dying
main(sys.argv[2:])
"""


def test_a_killed_run_resumes_to_the_same_bytes(command, cli, tmp_path):
    best = "--set=training.keep=best"
    cli(*command(tmp_path / "whole", best))
    whole = Run(tmp_path / "whole")
    steps = whole.summary(*whole.jobs)["steps"]
    killed = [sys.executable, "-c", KILLED, str(steps - 3), *command(tmp_path / "killed", best)]
    assert subprocess.run(killed, check=False).returncode == -signal.SIGKILL
    left = [path.name for path in (tmp_path / "killed/model/seed-0").iterdir()]
    assert "resume.pt" in left
    assert any(name.startswith(".partial") for name in left)
    cli(*command(tmp_path / "killed", best))
    assert snapshot(tmp_path / "killed", TIMED) == snapshot(tmp_path / "whole", TIMED)


def test_a_seed_gives_the_same_result_whatever_runs_beside_it(command, cli, tmp_path):
    cli(*command(tmp_path / "both", "--set=seeds=[0, 1]"))
    cli(*command(tmp_path / "alone", "--set=seeds=[1]"))
    zero, one, alone = (
        snapshot(tmp_path / folder, TIMED)
        for folder in ("both/model/seed-0", "both/model/seed-1", "alone/model/seed-1")
    )
    assert one == alone
    assert zero["checkpoint_last.pt"] != one["checkpoint_last.pt"]
    provenance = json.loads((tmp_path / "both/provenance.json").read_text())
    assert [job["seed"] for job in provenance["jobs"]] == [0, 1]
    assert all(job["training_rows"] and job["parameters"] for job in provenance["jobs"])


def test_nothing_else_is_overwritten(command, cli, refused, store, tmp_path):
    cli(*command(tmp_path / "run"))
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes.txt").write_text("keep")
    before = [snapshot(tmp_path / name) for name in ("run", "mine")]
    assert "another recipe" in refused(*command(tmp_path / "run", "--set=training.epochs=3"))
    assert "not a run" in refused(*command(tmp_path / "mine"))
    others = [recording(split, split, seed=9) for split in ("train", "select")]
    write_store(store.path, Corpus(store.corpus, others))
    assert "other recordings" in refused(*command(tmp_path / "run"))
    assert [snapshot(tmp_path / name) for name in ("run", "mine")] == before


def test_a_second_writer_is_refused(command, refused, tmp_path):
    with sole_writer(tmp_path / "run"):
        assert "another floorcast process" in refused(*command(tmp_path / "run"))


def test_a_misspelt_setting_makes_no_folder(command, refused, tmp_path):
    assert "epocs: no such setting" in refused(*command(tmp_path / "run", "--set=training.epocs=1"))
    assert not (tmp_path / "run").exists()
