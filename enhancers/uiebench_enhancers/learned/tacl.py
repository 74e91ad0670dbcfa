"""TACL: Liu et al., "Twin Adversarial Contrastive Learning for Underwater Image Enhancement and Beyond"."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uiebench.options import Device, Weights
from uiebench_enhancers.learned.checkpoint import Checkpoint, open_checkpoint
from uiebench_enhancers.learned.layers import instance_norm
from uiebench_enhancers.learned.tf32 import FullPrecision
from uiebench_enhancers.learned.wrapper import Baseline


class Tacl(Baseline):
    """The generator from underwater to clear images: nine residual blocks at a quarter of the size.

    Parameters
    ----------
    weights
        The authors' `latest_net_G_A.pth`. Its twin, `G_B`, has the same layout but runs the other way.
    """

    def __init__(self, *, weights: Weights, device: Device = "auto") -> None:
        layers = network(open_checkpoint("tacl", weights, "latest_net_G_A"))
        super().__init__(layers, value_range=(-1, 1), multiple=4, smallest=8, device=device)


def network(saved: Checkpoint) -> nn.Module:
    saved = saved / "model"
    return nn.Sequential(
        FullPrecision((saved / 1).conv(3, 64, 7, mirror=True)),
        instance_norm(64),
        (saved / 4).conv(64, 128, 3, stride=2),
        instance_norm(128),
        (saved / 7).conv(128, 256, 3, stride=2),
        instance_norm(256),
        *(_Residual(saved / f"{position}.conv_block", 256) for position in range(10, 19)),
        _Transposed(saved / 19, 256, 128),
        instance_norm(128),
        _Transposed(saved / 22, 128, 64),
        instance_norm(64),
        (saved / 26).conv(64, 3, 7, mirror=True),
        nn.Tanh(),
    )


class _Residual(nn.Module):
    def __init__(self, saved: Checkpoint, width: int) -> None:
        super().__init__()
        first, second = ((saved / position).conv(width, width, 3, mirror=True) for position in (1, 5))
        self.change = nn.Sequential(first, instance_norm(width), second, instance_norm(width, relu=False))

    def forward(self, maps: Tensor) -> Tensor:
        return self.change(maps).add_(maps)


class _Transposed(nn.Module):
    """Doubles the size. It has no bias, which the instance norm after it would remove."""

    def __init__(self, saved: Checkpoint, inputs: int, outputs: int) -> None:
        super().__init__()
        weight = saved.tensor("weight", inputs, outputs, 3, 3)
        self.weight = nn.Buffer(weight.contiguous(memory_format=torch.channels_last))

    def forward(self, maps: Tensor) -> Tensor:
        return F.conv_transpose2d(maps, self.weight, stride=2, padding=1, output_padding=1)
