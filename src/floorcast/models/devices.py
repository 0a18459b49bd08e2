"""Where torch works, and in what precision."""

import torch

from floorcast.errors import FloorcastError


def choose_device(name: str | None) -> torch.device:
    """The device named, or a GPU if there is one."""
    # cuDNN would round float32 to TF32, and a GPU's figures would then differ from a CPU's.
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if name.partition(":")[0] not in ("cpu", "cuda", "mps"):
        raise FloorcastError(f"the device is cpu, cuda or mps, not {name}")
    if name.startswith("cuda") and not torch.cuda.is_available():
        raise FloorcastError("the device cuda was asked for, but torch finds no GPU")
    return torch.device(name)


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device has instructions for it. Emulation is slow, and lacks an LSTM."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    on_cpu = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return on_cpu and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def autocasts_to_bfloat16(model: torch.nn.Module, device: torch.device) -> bool:
    """Under any autocast, cuDNN runs recurrent layers in float16, whose gradients underflow."""
    recurrent = any(isinstance(module, torch.nn.RNNBase) for module in model.modules())
    return has_bfloat16(device) and not (recurrent and device.type == "cuda")
