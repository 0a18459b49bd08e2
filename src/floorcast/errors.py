"""The error that users see."""

EXTRA_OF_MODULE = {
    **dict.fromkeys(
        ["torch", "transformers", "safetensors", "onnx", "onnxscript", "scipy", "PIL"], "train"
    ),
    "cv2": "video",
    "pipecat": "pipecat",
    "loguru": "pipecat",
    "sounddevice": "microphone",
    "ray": "ray",
}


class FloorcastError(ValueError):
    """Bad input or a refused request. The message is one line that names the cause."""


def missing_extra(error: ModuleNotFoundError) -> FloorcastError:
    module = (error.name or "").partition(".")[0]
    if module not in EXTRA_OF_MODULE:
        return FloorcastError(f"this needs the Python package {module}, which is not installed")
    extra = EXTRA_OF_MODULE[module]
    return FloorcastError(
        f"this needs the `{extra}` extra: in floorcast's folder, run pip install '.[{extra}]'"
    )
