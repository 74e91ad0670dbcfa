"""Deep WaveNet: Sharma et al., "Wavelength-based Attributed Deep Neural Network for Underwater Image
Restoration" (2021)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uiebench.options import Device, Weights
from uiebench_enhancers.learned.checkpoint import Checkpoint, open_checkpoint
from uiebench_enhancers.learned.layers import Conv, joined
from uiebench_enhancers.learned.wrapper import Baseline

_WIDTH = 32
_SIDES = {"r": 3, "g": 5, "b": 7}
"""Of each colour's kernels. Light that travels further through water gets a wider one."""


class DeepWaveNet(Baseline):
    """A branch for each colour, with attention, that adds a change to it. A decoder then mixes the three.

    Parameters
    ----------
    weights
        The authors' `netG_295.pt`, trained on UIEB.
    """

    def __init__(self, *, weights: Weights, device: Device = "auto") -> None:
        saved = open_checkpoint("deep-wavenet", weights, "netG_295")
        super().__init__(Network(saved), device=device)


class Network(nn.Module):
    def __init__(self, saved: Checkpoint) -> None:
        super().__init__()
        self.first, self.second = (
            nn.ModuleList(_Unit(*each) for each in _by_colour(saved, layer, inputs, _WIDTH))
            for layer, inputs in ((1, 1), (2, 3 * _WIDTH))
        )
        self.gates = nn.ModuleList(_Gates(saved / f"local_attn_{colour}", 2 * _WIDTH) for colour in _SIDES)
        # As one convolution, since three with a single output each take longer.
        kernels, biases, slopes = zip(*_by_colour(saved, 3, 6 * _WIDTH, 1), strict=True)
        widest = [F.pad(each, [(max(_SIDES.values()) - each.shape[2]) // 2] * 4) for each in kernels]
        self.change = _Unit(torch.cat(widest), torch.cat(biases), torch.cat(slopes))
        self.widen = _decoder_unit(saved, 1, 3, _WIDTH)
        self.head = nn.Sequential(
            _Gates(saved / "global_attn_rgb", _WIDTH + 3), _decoder_unit(saved, 2, _WIDTH + 3, 3)
        )

    def forward(self, image: Tensor) -> Tensor:
        own = [unit(colour) for unit, colour in zip(self.first, image.split(1, 1), strict=True)]
        every = joined(*own)
        branches = zip(self.gates, self.second, own, strict=True)
        changed = image + self.change(
            joined(*(gate(joined(unit(every), skip)) for gate, unit, skip in branches))
        )
        return self.head(joined(self.widen(changed), changed))


def _by_colour(saved: Checkpoint, layer: int, inputs: int, outputs: int) -> list[tuple[Tensor, ...]]:
    units: list[tuple[Tensor, ...]] = []
    for number, side in enumerate(_SIDES.values(), 1):
        unit = saved / f"layer{layer}_{number}"
        kernel, bias = (
            unit.tensor("conv.weight", outputs, inputs, side, side),
            unit.tensor("conv.bias", outputs),
        )
        units.append((*(unit / "bn").folded_into(kernel, bias), unit.tensor("relu.weight", outputs)))
    return units


def _decoder_unit(saved: Checkpoint, number: int, inputs: int, outputs: int) -> nn.Module:
    """At a stride of 1, a transposed convolution is a plain one with its kernel turned."""
    conv = saved / f"d_conv{number}"
    kernel = conv.tensor("weight", inputs, outputs, 3, 3).transpose(0, 1).flip(2, 3)
    folded = (saved / f"d_bn{number}").folded_into(kernel, conv.tensor("bias", outputs))
    return _Unit(*folded, saved.tensor(f"d_relu{number}.weight", outputs))


class _Unit(nn.Module):
    def __init__(self, kernel: Tensor, bias: Tensor, slopes: Tensor) -> None:
        super().__init__()
        self.conv, self.slopes = Conv(kernel, bias), nn.Buffer(slopes)

    def forward(self, maps: Tensor) -> Tensor:
        return F.prelu(self.conv(maps), self.slopes)


class _Gates(nn.Module):
    """Weighs each channel, then each pixel, by its mean and its largest value. It overwrites its input."""

    def __init__(self, saved: Checkpoint, width: int) -> None:
        super().__init__()
        layers, hidden = saved / "ChannelGate.mlp", width // 16
        narrow, widen = (
            Conv(
                layers.tensor(f"{at}.weight", *shape)[..., None, None], layers.tensor(f"{at}.bias", shape[0])
            )
            for at, shape in ((1, (hidden, width)), (3, (width, hidden)))
        )
        self.channels = nn.Sequential(narrow, nn.ReLU(), widen)
        self.pixels = (saved / "SpatialGate.spatial.conv").conv(2, 1, 7, bias=False)

    def forward(self, maps: Tensor) -> Tensor:
        pooled = maps.mean((2, 3), keepdim=True), maps.amax((2, 3), keepdim=True)
        maps *= torch.add(*map(self.channels, pooled)).sigmoid_()
        return maps.mul_(self.pixels(maps.amax(1, keepdim=True), maps.mean(1, keepdim=True)).sigmoid_())
