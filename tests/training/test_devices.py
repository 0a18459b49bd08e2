import os
import subprocess
import sys

import pytest
import torch

from floorcast.models.devices import choose_device, has_bfloat16
from floorcast.store.runs import Run
from tests.meta_device import META, OneDevice


def precision(folder):
    run = Run(folder)
    return run.summary(run.jobs[0])["precision"]


def test_a_bfloat16_recipe_trains_on_a_processor_without_it(command, tmp_path):
    arguments = command(tmp_path / "run", "--set=training.bfloat16=true", "--device=cpu")
    limited = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    subprocess.run([sys.executable, "-m", "floorcast", *arguments], env=limited, check=True)
    assert precision(tmp_path / "run") == "float32"


def test_bfloat16_is_used_where_the_processor_has_it(command, cli, tmp_path):
    cli(*command(tmp_path / "run", "--set=training.bfloat16=true", "--device=cpu"))
    assert (precision(tmp_path / "run") == "bfloat16") == has_bfloat16(torch.device("cpu"))


def test_float32_is_never_rounded_to_tf32():
    torch.backends.cudnn.allow_tf32 = True
    choose_device("cpu")
    assert not torch.backends.cudnn.allow_tf32


def test_the_check_on_devices_finds_a_stray_tensor():
    with OneDevice(), pytest.raises(AssertionError, match="got tensors on"):
        torch.isin(torch.zeros(3, device=META), torch.arange(3))
