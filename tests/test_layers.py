import ast
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src" / "floorcast"
TABLE = re.findall(
    r"^\| (`.*`) \|.*\| (yes|no|some) \|$", (ROOT / "docs/architecture.md").read_text(), re.M
)
LAYERS = ["errors", "limits", "settings", "registry"] + [
    n for names, _ in TABLE for n in re.findall(r"\w+", names)
]


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def test_imports_point_up_the_table():
    wrong = []
    for path in SOURCE.rglob("*.py"):
        layer = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        for module in imported_modules(path) if not layer.startswith("__") else []:
            if module.startswith("floorcast.") and LAYERS.index(
                module.split(".")[1]
            ) > LAYERS.index(layer):
                wrong.append(f"{path.relative_to(SOURCE)} imports {module}")
    assert wrong == []


def test_plain_packages_import_without_the_train_extra():
    plain = [name for names, torch in TABLE if torch == "no" for name in re.findall(r"\w+", names)]
    modules = [
        ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)
        for name in plain
        if name != "integrations"
        for path in (SOURCE / name).rglob("*.py")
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
