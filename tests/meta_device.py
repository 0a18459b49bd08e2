"""Find tensors that would stay on the CPU beside a GPU's. PyTorch's `meta` device stands in."""

from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from floorcast.training.loop import to_tensors
from floorcast.training.runner import make_task

META = torch.device("meta")


class OneDevice(TorchDispatchMode):
    """Many `meta` kernels skip the check that a GPU's make. A lone number may be anywhere."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        devices = {tensor.device for tensor in tensors if tensor.dim()}
        assert len(devices) <= 1, f"{operation} got tensors on {devices}"
        return operation(*args, **kwargs or {})


def check_one_device(run):
    """Take a training step of each of the run's conditions."""
    stepped = 0
    for job in {job.condition: job for job in run.jobs}.values():
        task = make_task(run, run.store(), job, "cpu")
        if not task.options.training.epochs:
            continue
        task.start()
        batch = to_tensors(task.batches(0)[0], task.device)
        batch = {
            name: tensor.to(META) if tensor.dim() else tensor for name, tensor in batch.items()
        }
        task.device, task.model = META, task.model.to(META)
        for training in (True, False):
            task.model.train(training)
            with OneDevice(), mock.patch("torch.autocast"):  # which `meta` lacks
                task.loss(batch).backward()
        stepped += 1
    assert stepped
