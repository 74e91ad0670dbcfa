"""The U-Net segmenter of section IV-D. One gives the priors, and another the task-driven perceptual loss."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from uiebench.errors import InputError
from uiebench_enhancers.dtiuie.architecture import PRESETS, Architecture, Encoder
from uiebench_enhancers.dtiuie.layers import conv_norm_relu

TIMM_NAMES: dict[Encoder, str] = {
    "vgg16": "vgg16_bn.tv_in1k",
    "vgg13": "vgg13_bn.tv_in1k",
    "resnet50": "resnet50.a1_in1k",
    "mobilenetv3": "mobilenetv3_small_100.lamb_in1k",
}
_VGG_DEPTHS = {"vgg16": (2, 2, 3, 3, 3), "vgg13": (2, 2, 2, 2, 2)}


def prefetch(options: Mapping[str, Any]) -> None:
    if (train := options["train"]) and train["pretrained"]:
        _from_timm(train["task_network"] or PRESETS[train["preset"]].task_network, pretrained=True)


def _from_timm(encoder: Encoder, pretrained: bool) -> Any:
    import timm  # Slow to import, and the full preset enhances without it.

    try:
        return timm.create_model(TIMM_NAMES[encoder], pretrained=pretrained)
    except (OSError, RuntimeError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"dti-uie: cannot download timm/{TIMM_NAMES[encoder]} ({cause}). "
            "With `pretrained: false` the task networks start from random weights."
        ) from None


class VggEncoder(nn.Sequential):
    """VGG's convolutions, numbered as torchvision and timm number them."""

    channels = (64, 128, 256, 512, 512, 512)
    _CUTS = (0, 6, 13, 20, 27, 34, None)
    """Where the authors take their maps: for VGG-16, inside its stages."""

    def __init__(self, encoder: Encoder, pretrained: bool) -> None:
        layers: list[nn.Module] = []
        inputs = 3
        for width, depth in zip(self.channels, _VGG_DEPTHS[encoder], strict=False):
            for _ in range(depth):
                layers += conv_norm_relu(inputs, width)
                inputs = width
            layers.append(nn.MaxPool2d(2))
        super().__init__(*layers)
        if pretrained:
            self.load_state_dict(_from_timm(encoder, pretrained).features.state_dict())

    def forward(self, features: Tensor) -> list[Tensor]:
        maps, layers = [], list(self)
        for start, stop in pairwise(self._CUTS):
            for layer in layers[start:stop]:
                features = layer(features)
            maps.append(features)
        return maps


class TimmEncoder(nn.Module):
    """These halve the image at once, so the image itself serves as their finest map."""

    def __init__(self, encoder: Encoder, pretrained: bool) -> None:
        super().__init__()
        self.backbone = _from_timm(encoder, pretrained)
        self.backbone.prune_intermediate_layers(indices=None, prune_head=True)
        self.channels = (3, *(level["num_chs"] for level in self.backbone.feature_info))

    def forward(self, images: Tensor) -> list[Tensor]:
        return [images, *self.backbone.forward_intermediates(images, intermediates_only=True)]


def _double_conv(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(*conv_norm_relu(inputs, outputs), *conv_norm_relu(outputs, outputs))


class UpStage(nn.Module):
    def __init__(self, width: int, skip_width: int) -> None:
        super().__init__()
        self.up = nn.ConvTranspose2d(2 * width, width, 2, stride=2)
        self.refine = _double_conv(width + skip_width, width)

    def forward(self, features: Tensor, skip: Tensor) -> Tensor:
        return self.refine(torch.cat([self.up(features), skip], 1))


class TaskNetwork(nn.Module):
    def __init__(self, architecture: Architecture, pretrained: bool = False) -> None:
        super().__init__()
        name, width = architecture.task_network, PRESETS[architecture.preset].frb_width
        self.encoder = VggEncoder(name, pretrained) if name in _VGG_DEPTHS else TimmEncoder(name, pretrained)
        *skip_widths, deepest = self.encoder.channels
        self.bottleneck = _double_conv(deepest, 32 * width)
        self.decoder = nn.ModuleList(UpStage(scale * width, skip_widths.pop()) for scale in (16, 8, 4, 2, 1))
        self.head = nn.Conv2d(width, architecture.classes, 1)

    def forward(self, images: Tensor) -> Tensor:
        """Class logits."""
        return self.head(self._decoded(images, len(self.decoder))[-1])

    def priors(self, images: Tensor) -> list[Tensor]:
        """The decoder's maps at 1/8, 1/4 and 1/2 scale."""
        return self._decoded(images, 4)[1:]

    def perceived(self, images: Tensor) -> Tensor:
        """The decoder's map at 1/16 scale, in which the TDP loss compares images."""
        return self._decoded(images, 1)[0]

    def _decoded(self, images: Tensor, stages: int) -> list[Tensor]:
        skips = self.encoder(images)
        maps = [self.bottleneck(skips.pop())]
        for stage in self.decoder[:stages]:
            maps.append(stage(maps[-1], skips.pop()))
        return maps[1:]
