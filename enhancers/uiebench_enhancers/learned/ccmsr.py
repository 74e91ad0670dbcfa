"""CCMSR-Net: Qi et al., "Deep Color-Corrected Multi-scale Retinex Network for Underwater Image
Enhancement" (2023).
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.transforms.functional import gaussian_blur

from uiebench.options import Device, Weights
from uiebench_enhancers.learned.checkpoint import Checkpoint, open_checkpoint
from uiebench_enhancers.learned.layers import Conv, doubled, enlarged, max_pooled, stretch
from uiebench_enhancers.learned.wrapper import Baseline

_SURROUNDS = 3, 7, 11
_GRID = 16
_HEADS, _KEYS, _VALUES = 4, 64, 128


class Ccmsr(Baseline):
    """One U-shaped network moves red and blue toward green, and another merges three Retinex images.

    Parameters
    ----------
    weights
        A checkpoint written by the authors' training script.
    """

    def __init__(self, *, weights: Weights, device: Device = "auto") -> None:
        super().__init__(Network(open_checkpoint("ccmsr", weights)), smallest=16, device=device)


class Network(nn.Module):
    def __init__(self, saved: Checkpoint) -> None:
        super().__init__()
        self.strengths = _Unet(saved / "ccnet", 3, 16, 2)
        self.merge = _Unet(saved / "fuser", 3 * len(_SURROUNDS), 64, 3)

    def forward(self, image: Tensor) -> Tensor:
        corrected = image.contiguous().clone()
        red_and_blue, green = corrected[:, ::2], corrected[:, 1:2]
        red_and_blue += self.strengths(image).sigmoid() * (green - red_and_blue) * (1 - red_and_blue) * green
        light = stretch(corrected) + 1 / 255
        retinex = [light.log() * (1 - gaussian_blur(light, [side, side]).log()) for side in _SURROUNDS]
        return stretch(self.merge(torch.cat(retinex, 1).contiguous(memory_format=torch.channels_last)))


class _Unet(nn.Module):
    def __init__(self, saved: Checkpoint, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        self.stem = _TwoConvs(saved / "inc", inputs, width, width)
        widths = [width * factor for factor in (1, 2, 4, 8, 8)]
        self.down, self.up = nn.ModuleList(), nn.ModuleList()
        for level in range(4):
            own, coarser, finer = widths[level], widths[level + 1], widths[max(0, level - 1)]
            self.down.append(_Stage(saved / f"down{level + 1}", "conv.0", own, coarser, coarser))
            self.up.insert(0, _Stage(saved / f"up{4 - level}", "conv", 2 * own, own, finer))
        self.head = (saved / "outc.conv").conv(width, outputs, 1)

    def forward(self, maps: Tensor) -> Tensor:
        maps, skips = self.stem(maps), []
        for stage in self.down:
            skips.append(maps)
            maps = stage(max_pooled(maps))
        for stage in self.up:
            skip, maps = skips.pop(), doubled(maps, align_corners=True)
            if maps.shape != skip.shape:
                maps = F.pad(maps, (0, skip.shape[3] % 2, 0, skip.shape[2] % 2))
            maps = stage(skip, maps)
        return self.head(maps)


def _folded(conv: Checkpoint, norm: Checkpoint, inputs: int, outputs: int, side: int = 1) -> Conv:
    """A convolution and the batch norm after it, as one."""
    gain, offset = norm.affine(outputs)
    scale = gain * (norm.tensor("running_var", outputs) + 1e-5).rsqrt()
    bias = (conv.tensor("bias", outputs) - norm.tensor("running_mean", outputs)) * scale + offset
    return Conv(conv.tensor("weight", outputs, inputs, side, side) * scale.view(-1, 1, 1, 1), bias)


def _projection(saved: Checkpoint, inputs: int, outputs: int) -> Conv:
    return _folded(saved / "conv", saved / "bn", inputs, outputs)


class _TwoConvs(nn.Module):
    def __init__(self, saved: Checkpoint, inputs: int, middle: int, outputs: int) -> None:
        super().__init__()
        saved = saved / "double_conv"
        self.first = _folded(saved / 0, saved / 1, inputs, middle, 3)
        self.second = _folded(saved / 3, saved / 4, middle, outputs, 3)

    def forward(self, *parts: Tensor) -> Tensor:
        return self.second(self.first(*parts).relu_()).relu_()


class _Stage(nn.Module):
    """Convolutions at full size, plus attention along the rows and the columns of a coarse grid."""

    def __init__(self, saved: Checkpoint, convs: str, inputs: int, middle: int, outputs: int) -> None:
        super().__init__()
        self.local = _TwoConvs(saved / convs, inputs, middle, outputs)
        attention = saved / "attn"
        self.projections = nn.ModuleList(
            _projection(attention / name, inputs, width)
            for name, width in (("to_q", _KEYS), ("to_k", _KEYS), ("to_v", _VALUES))
        )
        self.axes = nn.ModuleList([_Axis(attention, "row", 3), _Axis(attention, "column", 2)])
        self.out = nn.Sequential(
            nn.ReLU(),
            _projection(attention / "proj.1", _VALUES, inputs),
            (saved / "transition").conv(inputs, outputs, 1),
        )

    def forward(self, *parts: Tensor) -> Tensor:
        grids = [F.adaptive_avg_pool2d(part, _GRID) for part in parts]
        queries, keys, values = (project(*grids) for project in self.projections)
        context = self.out(sum((axis(queries, keys, values) for axis in self.axes), values))
        return self.local(*parts).add_(enlarged(context, *parts[0].shape[2:]))


class _Axis(nn.Module):
    """Attention among the grid's rows or its columns, each averaged over the dimension `across`."""

    def __init__(self, saved: Checkpoint, name: str, across: int) -> None:
        super().__init__()
        self.across = across
        self.query_places, self.key_places = (
            nn.Buffer(saved.tensor(f"pos_emb_{name}{role}.pos_embed", 1, _KEYS, _GRID)) for role in "qk"
        )
        self.out = _projection(saved / f"proj_encode_{name}.1", _VALUES, _VALUES)

    def forward(self, *grids: Tensor) -> Tensor:
        queries, keys, values = (grid.mean(self.across) for grid in grids)
        lines = queries + self.query_places, keys + self.key_places, values
        queries, keys, values = (each.reshape(_HEADS, -1, _GRID).mT for each in lines)
        attended = F.scaled_dot_product_attention(queries, keys, values).mT.reshape(1, -1, _GRID)
        return self.out(attended.relu().unsqueeze(self.across))
