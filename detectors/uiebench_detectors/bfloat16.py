"""Training part of a network in bfloat16, on a CPU with instructions for it."""

from math import prod
from typing import Any

import torch
from torch import nn

from uiebench.images import Size
from uiebench.options import Dtype
from uiebench.training.processor import settled_dtype

_FEWEST_PIXELS = 224 * 224


def use_bfloat16_if_quicker(part: nn.Module, size: Size, dtype: Dtype) -> None:
    """It gains on large, dense convolutions. Grouped ones, as in MobileNet, are slower in it.

    The part's weights and its output, a tensor or a dict of them, stay float32.
    """
    is_dense = all(layer.groups == 1 for layer in part.modules() if isinstance(layer, nn.Conv2d))
    if is_dense and prod(size) >= _FEWEST_PIXELS and settled_dtype(dtype, "cpu") == "bfloat16":
        part.forward = torch.autocast("cpu", torch.bfloat16)(part.forward)
        part.register_forward_hook(lambda _, __, output: _as_float32(output))


def _as_float32(output: Any) -> Any:
    return (
        {name: each.float() for name, each in output.items()} if isinstance(output, dict) else output.float()
    )
