"""The layout that docs/architecture.md describes."""

import ast
import graphlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.made_up import write_calls

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src" / "floorcast"
TABLE = re.findall(
    r"^\| (`.*`) \|.*\| (yes|no|some) \|$", (ROOT / "docs/architecture.md").read_text(), re.M
)
LAYERS = [name for names, _ in TABLE for name in re.findall(r"\w+", names)]
STUDIES = [
    "easycom",
    "omni",
    "oracle",
    "visible_speakers",
    "reproduction",
]  # each may build on an earlier one
LIVE = {"voice", "agents", "integrations"}
MODULES = {
    path.relative_to(SOURCE).with_suffix("").parts[: -1 if path.stem == "__init__" else None]: path
    for path in SOURCE.rglob("*.py")
}


def imported_names(path):
    """Also those imported inside a function, or only for type checking."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from ((*node.module.split("."), alias.name) for alias in node.names)


IMPORTS = {
    module: {
        name[1:] if name[1:] in MODULES else name[1:-1]
        for name in imported_names(path)
        if name[0] == "floorcast"
    }
    for module, path in MODULES.items()
}
EDGES = [(one, other) for one in IMPORTS for other in IMPORTS[one] if one and other]


def test_imports_point_up_the_table():
    rank = {name: at for at, name in enumerate([*LAYERS, "__main__"])}
    assert [(one, other) for one, other in EDGES if rank[other[0]] > rank[one[0]]] == []


def test_there_is_no_import_circle():
    graphlib.TopologicalSorter(IMPORTS).prepare()


def test_only_a_later_study_imports_a_study():
    for one, other in EDGES:
        if other[0] == "studies":
            assert one[0] == "studies", (one, other)
            assert STUDIES.index(other[1]) <= STUDIES.index(one[1]), (one, other)
        assert not (one[0] == "studies" and other[0] in LIVE), (one, other)


def test_nothing_imports_the_training_half_of_voice():
    half = ("voice", "train")
    assert [one for one, other in EDGES if other[:2] == half != one[:2]] == []


def test_tests_mirror_the_packages_and_leave_the_benchmarks_alone():
    for path in (ROOT / "tests").rglob("*.py"):
        folder = path.parent.relative_to(ROOT / "tests")
        assert (SOURCE / folder).is_dir() or folder.name == "released", path
        assert "benchmarks" not in {name[0] for name in imported_names(path)}, path


WITHOUT = """
import pkgutil, importlib, floorcast
from floorcast.cli import main
assert floorcast.__file__.startswith({copy!r})
for module in pkgutil.walk_packages(floorcast.__path__, "floorcast."):
    if module.name.split(".")[1] not in ("__main__", "integrations"):
        importlib.import_module(module.name)
for line in [
    "--help", "demo", "prepare folder calls -o store", "extract store logmel",
    "run timing --store store -o run --set training.epochs=1 --set scoring.resamples=100",
    "export run -o model", "predict calls/call0.wav --wearer 1 --model model -o call.csv",
]:
    assert main(line.split()) == 0, line
"""


def test_the_rest_works_without_the_studies_and_the_training_half_of_voice(tmp_path):
    copy = shutil.copytree(SOURCE, tmp_path / "floorcast")
    for folder in [*(f"studies/{name}" for name in STUDIES), "voice/train"]:
        shutil.rmtree(copy / folder)
    write_calls(tmp_path / "calls", 3, 10)
    code, env = WITHOUT.format(copy=str(copy)), os.environ | {"PYTHONPATH": str(tmp_path)}
    result = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


def test_plain_packages_import_without_the_train_extra():
    plain = [name for names, torch in TABLE if torch == "no" for name in re.findall(r"\w+", names)]
    modules = [
        ".".join(["floorcast", *module])
        for module in MODULES
        if module
        and module[0] in {*plain, "voice"} - {"integrations"}
        and module[1:2] != ("train",)
        and module[1:] not in [("paper",), ("print_figures",)]  # Matplotlib, an extra, brings PIL
    ]
    code = (
        "import importlib, sys\n"
        "sys.modules.update(dict.fromkeys(['torch', 'scipy', 'transformers', 'PIL']))\n"
        f"print(len([importlib.import_module(name) for name in {modules}]))\n"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout.strip() == str(len(modules)), result.stderr


def test_a_missing_extra_is_named():
    code = (
        "import sys; sys.modules['torch'] = None\n"
        "from floorcast.cli import main\n"
        "sys.exit(main(['run', 'timing', '--store', 'a', '-o', 'b']))\n"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1
    assert "`train` extra" in result.stderr
