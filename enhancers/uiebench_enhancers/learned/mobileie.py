"""MobileIE (2025), in the slim form that its authors release for inference."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uiebench.options import Device, Weights
from uiebench_enhancers.learned.checkpoint import Checkpoint, open_checkpoint
from uiebench_enhancers.learned.wrapper import Baseline

_WIDTH = 12


class MobileIe(Baseline):
    """Four convolutions of twelve channels, with squares for activations and one gate.

    Parameters
    ----------
    weights
        The authors' `uieb_best_slim.pkl`.
    """

    def __init__(self, *, weights: Weights, device: Device = "auto") -> None:
        saved = open_checkpoint("mobileie", weights, "uieb_best_slim")
        super().__init__(Network(saved), device=device)


class Network(nn.Module):
    def __init__(self, saved: Checkpoint) -> None:
        super().__init__()
        self.stem = (saved / "head.block1.0").conv(3, _WIDTH, 5)
        self.slopes = nn.Buffer(saved.tensor("head.block1.1.weight", _WIDTH))
        self.body = nn.Sequential(
            (saved / "head.block1.2").conv(_WIDTH, _WIDTH, 3),
            _Square(saved / "head"),
            (saved / "body.block1").conv(_WIDTH, _WIDTH, 3),
            _Square(saved / "body"),
        )
        self.channel_gate = (saved / "att.1").conv(_WIDTH, _WIDTH, 1)
        self.pixel_gate = (saved / "att1.0").conv(1, _WIDTH, 1)
        self.head = (saved / "tail").conv(_WIDTH, 3, 3)

    def forward(self, image: Tensor) -> Tensor:
        maps = self.body(F.prelu(self.stem(image), self.slopes))
        lines = _lines(maps)
        means = lines.mean(0).view(-1, _WIDTH).mean(0).view(1, -1, 1, 1)
        lines *= self.channel_gate(means).sigmoid_().flatten().repeat(maps.shape[3])
        strongest = F.max_pool1d(lines[None], _WIDTH)[None]
        return self.head(maps.mul_(self.pixel_gate(strongest).sigmoid_()))


def _lines(maps: Tensor) -> Tensor:
    """A view with a row for each of the image's. torch's loops over twelve values at a time are slow."""
    return maps.permute(0, 2, 3, 1).view(maps.shape[2], -1)


class _Square(nn.Module):
    def __init__(self, saved: Checkpoint) -> None:
        super().__init__()
        self.gain = float(saved.tensor("weight1", 1) * saved.tensor("weight2", 1))
        self.offset = nn.Buffer(saved.tensor("bias", 1, _WIDTH, 1, 1).flatten())

    def forward(self, maps: Tensor) -> Tensor:
        lines = _lines(maps)
        torch.addcmul(self.offset.repeat(maps.shape[3]), lines, lines, value=self.gain, out=lines)
        return maps
