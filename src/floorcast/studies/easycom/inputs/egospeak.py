"""Which stored features MiniROADA reads, where a recipe does not say."""

from floorcast.errors import FloorcastError
from floorcast.models.inputs import stored_features
from floorcast.store.store import Store
from floorcast.studies.easycom.released import AUDIO, RGB

RELEASED, OURS = (RGB, AUDIO), ("resnet", "wav2vec2")  # pictures come first


def default_inputs(store: Store) -> list[str]:
    """What the user extracted, or else the released features."""
    for names in (OURS, RELEASED):
        if present := list(filter(store.has_feature, names)):
            return [f"{name}.values" for name in present]
    raise FloorcastError(
        f"the store has no features for a base: run `floorcast extract {store.path} "
        f"{' '.join(OURS)}` or `floorcast prepare egospeak`"
    )


def inputs_of_checkpoint(source: str, width: int, asked: list[str], store: Store) -> list[str]:
    """A bare checkpoint is taken for EgoSpeak's, in its A+V, audio-only or video-only form."""
    if stored_features(asked) - set(RELEASED) or not all(map(store.has_feature, RELEASED)):
        raise FloorcastError(
            f"{source}: EgoSpeak's weights belong to its released features and fit no others. "
            "Add those with `floorcast prepare egospeak`, or train a base for your own with "
            "`floorcast run base-train` and give that run's folder as --base"
        )
    first = store.names("train")[0]
    widths = {f"{name}.values": store.arrays(name, first)["values"].shape[1] for name in RELEASED}
    forms = [asked] if asked else [list(widths), *([name] for name in widths)]
    fitting = [form for form in forms if sum(widths.get(name, 0) for name in form) == width]
    if len(fitting) != 1:
        have = " and ".join(f"{name} is {size} wide" for name, size in widths.items())
        cause = "set model.base.inputs to one" if fitting else "it is of another shape"
        raise FloorcastError(f"{source} takes {width} inputs, but {have}: {cause}")
    return fitting[0]
