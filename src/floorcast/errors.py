"""The error and the warning that users see."""

import re

# Control characters but tab and new line, and those that reverse the direction of text.
UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
EXTRA_OF_MODULE = {
    **dict.fromkeys(
        ["torch", "transformers", "safetensors", "onnx", "onnxscript", "scipy", "PIL"], "train"
    ),
    "cv2": "video",
    "pipecat": "pipecat",
    "loguru": "pipecat",
    "livekit": "livekit",
    "sounddevice": "microphone",
    "ray": "ray",
    "aiohttp": "serve",
    "prometheus_client": "serve",
    "matplotlib": "paper",
    "pyarrow": "parquet",
}


def printable(text: str) -> str:
    """`text` with what a terminal would obey spelt out, as in `\\x1b`."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


class FloorcastError(ValueError):
    """Bad input or a refused request. The message is one line that names the cause."""

    def __str__(self) -> str:
        return printable(super().__str__())


class FloorcastWarning(UserWarning):
    """Part of an input is missing or was not used. The result holds for the rest."""

    def __str__(self) -> str:
        return printable(super().__str__())


def missing_extra(error: ModuleNotFoundError) -> FloorcastError:
    module = (error.name or "").partition(".")[0]
    if module not in EXTRA_OF_MODULE:
        return FloorcastError(f"this needs the Python package {module}, which is not installed")
    extra = EXTRA_OF_MODULE[module]
    return FloorcastError(
        f"this needs the `{extra}` extra: in floorcast's folder, run pip install '.[{extra}]'"
    )
