"""A ResNet-50 on the frame at each cutoff: `values`, [rows, 2048], pooled over the whole image.

A row with no frame yet is not `valid`.
"""

from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch.nn.utils import fuse_conv_bn_eval
from transformers import ResNetModel

from floorcast.features._pretrained import PretrainedExtractor, PretrainedOptions, load_weights
from floorcast.frontend.media_rows import PICTURES_PER_ROW, MediaRows
from floorcast.limits import MAX_PICTURE_SIDE
from floorcast.store.arrays import Arrays

IMAGENET_MEAN, IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Options(PretrainedOptions):
    model: str = "microsoft/resnet-50"
    precision: Literal["float32"] = "float32"
    width: int = Field(288, ge=32, le=MAX_PICTURE_SIDE)  # frames are scaled, never cropped
    height: int = Field(160, ge=32, le=MAX_PICTURE_SIDE)


class Extractor(PretrainedExtractor):
    Options = Options
    sees = True
    block_rows = 16

    def __init__(self, options: Any, device: str | None = None) -> None:
        super().__init__(options, device)
        for layer in list(self.model.modules()):
            if isinstance(getattr(layer, "normalization", None), torch.nn.BatchNorm2d):
                layer.convolution = fuse_conv_bn_eval(layer.convolution, layer.normalization)
                layer.normalization = torch.nn.Identity()
        self.model.to(memory_format=torch.channels_last)
        self.mean, self.spread = 255 * torch.tensor(
            [IMAGENET_MEAN, IMAGENET_SPREAD], device=self.device
        )

    def load(self) -> Any:
        return load_weights(ResNetModel, self.options.model, self.dtype)

    @torch.inference_mode()
    def step(self, media: MediaRows, state: Any) -> Arrays:
        pictures = media.pictures[PICTURES_PER_ROW - 1 :: PICTURES_PER_ROW]
        valid = np.array([picture is not None for picture in pictures], bool)
        values = np.zeros((len(media), self.model.config.hidden_sizes[-1]), np.float16)
        if valid.any():
            size = (self.options.width, self.options.height)
            pixels = np.stack([picture.rgb(size) for picture in pictures if picture is not None])
            images = (torch.from_numpy(pixels).to(self.device) - self.mean) / self.spread
            pooled = self.model(images.permute(0, 3, 1, 2)).pooler_output
            values[valid] = pooled.flatten(1).cpu().numpy()
        return {"values": values, "valid": valid}
