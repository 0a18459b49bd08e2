"""The steps of the studies on EasyCom, what each needs, and about what it costs at full size."""

from typing import NamedTuple


class Step(NamedTuple):
    action: str  # prepare, extract or run
    needs: tuple[str, ...]
    gpu_minutes: float
    cpu_minutes: float  # on one core
    gigabytes: float
    base: str = ""  # the step whose run it starts from
    modules: tuple[str, ...] = ()


STORE = ("egospeak", "easycom")
SCREEN = ("omni", "logmel", "sidecar")
BASE, TRAINED_BASE = "base", "base-train-egospeak"
# In the order in which they are taken.
STEPS = {
    "egospeak": Step("prepare", (), 1, 1, 2.7),
    "easycom": Step("prepare", (), 1, 1, 0.1),
    "omni": Step("extract", STORE, 25, 20_000, 1.6, modules=("transformers",)),
    "logmel": Step("extract", STORE, 3, 3, 0.3),
    "sidecar": Step("extract", STORE, 1, 1, 0.1),
    "oracle-screen": Step("run", SCREEN, 20, 30, 0.8),
    "track-controls": Step("run", SCREEN, 15, 25, 0.7),
    "faces": Step("extract", STORE, 150, 150, 1.5, modules=("cv2",)),
    "boxed-faces": Step("extract", STORE, 90, 90, 1.5, modules=("cv2",)),
    "direction": Step("extract", STORE, 10, 10, 0.2),
    "speaker-estimator": Step("run", ("faces", "boxed-faces", "direction", "logmel"), 15, 40, 0.1),
    "speakers": Step("extract", ("speaker-estimator",), 2, 3, 0.1),
    "boxed-speakers": Step("extract", ("speaker-estimator",), 2, 3, 0.1),
    "visible-speakers": Step("run", (*SCREEN, "speakers", "boxed-speakers"), 15, 30, 0.7),
    TRAINED_BASE: Step("run", STORE, 40, 3000, 0.7),
    BASE: Step("run", (TRAINED_BASE,), 1, 3, 1.8, TRAINED_BASE),
    "stage-one": Step("run", (BASE, "omni"), 10, 15, 2, TRAINED_BASE),
    "stage-two": Step("run", ("stage-one",), 40, 1500, 1.2, "stage-one"),
}
STUDIES = ("oracle-screen", "track-controls", "visible-speakers", "stage-one", "stage-two")
TESTED = (BASE, "stage-one", "stage-two")  # the screens are scored on Session 12


def plan(studies: tuple[str, ...], trains_base: bool) -> list[str]:
    needed = set(studies)
    for name in reversed(STEPS):
        needed |= set(STEPS[name].needs) if name in needed else set()
    return [name for name in STEPS if name in needed and (trains_base or name != TRAINED_BASE)]
