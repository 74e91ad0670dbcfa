"""Water-Net: Li et al., "An Underwater Image Enhancement Benchmark Dataset and Beyond" (2020).

The weights' layout and the three prepared inputs are those of the PyTorch port at github.com/tnwei/waternet.
"""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from uiebench.images import Image
from uiebench.options import Device, Weights
from uiebench_enhancers.learned.checkpoint import Checkpoint, open_checkpoint
from uiebench_enhancers.learned.layers import from_bytes, joined
from uiebench_enhancers.learned.wrapper import Baseline

# Each layer's width and kernel side.
_CONFIDENCE = (128, 7), (128, 5), (128, 3), (64, 1), (64, 7), (64, 5), (64, 3), (3, 3)
_REFINER = (32, 7), (32, 5), (3, 3)
_LEVELS = np.arange(256.0)
_GAMMA = (255 * (_LEVELS / 255) ** 0.7).astype(np.uint8)
_CLIPPED_SHARE = 0.005


class WaterNet(Baseline):
    """Refines a white-balanced, an equalised and a brightened image, and blends them by learned weights.

    Parameters
    ----------
    weights
        The port's `waternet_exported_state_dict-daa0ee.pt`.
    """

    def __init__(self, *, weights: Weights, device: Device = "auto") -> None:
        saved = open_checkpoint("water-net", weights, "waternet_exported_state_dict-daa0ee")
        super().__init__(Network(saved), device=device)


class Network(nn.Module):
    def __init__(self, saved: Checkpoint) -> None:
        super().__init__()
        self.confidence = _chain(saved / "cmg", 12, _CONFIDENCE)[:-1].append(nn.Sigmoid())
        self.refiners = nn.ModuleList(
            _chain(saved / f"{name}_refiner", 6, _REFINER) for name in ("wb", "ce", "gc")
        )

    def forward(self, image: Tensor) -> Tensor:
        versions = [from_bytes(prepare, image) for prepare in (_balanced, _equalised, _brightened)]
        shares, blend = self.confidence(joined(image, *versions)).split(1, 1), torch.zeros_like(image)
        for refiner, version, share in zip(self.refiners, versions, shares, strict=True):
            blend.addcmul_(refiner(joined(image, version)), share)
        return blend


def _chain(saved: Checkpoint, inputs: int, shapes: Sequence[tuple[int, int]]) -> nn.Sequential:
    layers = nn.Sequential()
    for number, (outputs, side) in enumerate(shapes, 1):
        layers.append((saved / f"conv{number}").conv(inputs, outputs, side)).append(nn.ReLU(inplace=True))
        inputs = outputs
    return layers


def _balanced(image: Image) -> NDArray:
    """Each channel is clipped at both ends, the more the weaker it is, and stretched."""
    totals, table = cv2.sumElems(image)[:3], np.zeros((256, 1, 3), np.uint8)
    for channel, total in enumerate(totals):
        share = min(_CLIPPED_SHARE * (max(totals) / max(total, 1)), 0.5)
        low, high = np.quantile(image[..., channel], [share, 1 - share])
        if high > low:
            table[:, 0, channel] = (_LEVELS.clip(low, high) - low) * 255 / (high - low)
    return cv2.LUT(image, table)


def _equalised(image: Image) -> NDArray:
    lightness, *colour = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2Lab))
    return cv2.cvtColor(
        cv2.merge([cv2.createCLAHE(0.1, (8, 8)).apply(lightness), *colour]), cv2.COLOR_Lab2RGB
    )


def _brightened(image: Image) -> NDArray:
    return cv2.LUT(image, _GAMMA)
