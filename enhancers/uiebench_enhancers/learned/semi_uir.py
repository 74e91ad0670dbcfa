"""Semi-UIR: Huang et al., "Contrastive Semi-supervised Learning for Underwater Image Restoration via
Reliable Bank" (2023).
"""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uiebench.images import Image
from uiebench.options import Annotated, Device, Field, Weights
from uiebench_enhancers.learned.checkpoint import Checkpoint, open_checkpoint
from uiebench_enhancers.learned.deformable import DeformableConv
from uiebench_enhancers.learned.hashed_attention import HashedAttention
from uiebench_enhancers.learned.layers import as_rows, doubled, from_bytes, joined
from uiebench_enhancers.learned.wrapper import Baseline

_WIDTH = 32
_WIDTHS = {"top": _WIDTH, "mid": 2 * _WIDTH, "bot": 4 * _WIDTH}
_SLOPE = 0.1
_SIGMAS = 15, 60, 90


class SemiUir(Baseline):
    """Two rounds over three scales, guided by an illumination map, beside a branch for the gradients.

    Parameters
    ----------
    weights
        The authors' `pretrained/model.pth`.
    seed
        For the random hashing in its attention. Every image starts from it, so that results repeat.
    """

    def __init__(
        self,
        *,
        weights: Weights,
        seed: Annotated[int, Field(ge=0, lt=2**32)] = 0,
        device: Device = "auto",
    ) -> None:
        network = Network(open_checkpoint("semi-uir", weights, "model"), seed)
        # The attention needs 144 pixels at a quarter of the size.
        super().__init__(network, multiple=4, smallest=48, device=device)


def illumination(image: Image) -> Image:
    """The mean logarithm of three wide blurs, stretched over all channels together."""
    logarithm = np.log10(np.arange(256) + 1e-8).clip(0)
    light = sum((logarithm[cv2.GaussianBlur(image, (0, 0), sigma)] for sigma in _SIGMAS), np.ones(1)) / 3
    return ((light - light.min()) / (np.ptp(light) + 1e-6) * 255).astype(np.uint8)


def _gradient_size(image: Tensor) -> Tensor:
    padded = F.pad(image, (1, 1, 1, 1))
    down, across = (
        padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1],
        padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2],
    )
    return (down.square() + across.square() + 1e-6).sqrt()


class Network(nn.Module):
    def __init__(self, saved: Checkpoint, seed: int = 0) -> None:
        super().__init__()
        self.seed = seed
        self.stem = (saved / "conv_in").conv(3, _WIDTH, 3)
        self.to_middle = _reduction(saved / "down2", _WIDTH)
        self.to_bottom = _reduction(saved / "down4.0", _WIDTH) + _reduction(saved / "down4.1", 2 * _WIDTH)
        self.dilated = nn.ModuleList(
            _Dilated(saved / f"atb_{name}", width) for name, width in _WIDTHS.items()
        )
        self.attention = nn.ModuleList(
            HashedAttention(saved / f"nl_{name}", _WIDTHS[name]) for name in ("mid", "bot")
        )
        self.guide = _Guide(saved / "igb_layer")
        self.pyramid = _Pyramid(saved)
        self.gradient_steps = nn.ModuleList(
            nn.Sequential(
                _Context(saved / f"b_block_{turn}", 2 * _WIDTH),
                (saved / f"b_concat_{turn}").conv(2 * _WIDTH, _WIDTH, 3),
            )
            for turn in (1, 2)
        )
        self.neck = (saved / "conv_mid").conv(_WIDTH, _WIDTH, 3)
        self.blend = _Blend(saved / "aff_final", _WIDTH)
        self.head = (saved / "conv_out").conv(_WIDTH, 3, 3)

    def forward(self, image: Tensor) -> Tensor:
        generator = torch.Generator().manual_seed(self.seed)
        guidance = self.guide.prepare(self.stem(from_bytes(illumination, image)))
        first = self.stem(image)
        top, *coarse = first, self.to_middle(first), self.to_bottom(first)
        edges = branch = self.stem(_gradient_size(image))
        for turn, gradient_step in enumerate(self.gradient_steps):
            if turn == 0:
                coarse = [block(maps) for block, maps in zip(self.dilated[1:], coarse, strict=True)]
            else:
                coarse = [block(maps, generator) for block, maps in zip(self.attention, coarse, strict=True)]
            top, *coarse = self.pyramid(turn, self.guide(self.dilated[0](top), *guidance), *coarse)
            branch = gradient_step(joined(branch, top))
        return self.head(self.blend(self.neck(top).add_(first), branch.add_(edges)))


def _reduction(saved: Checkpoint, width: int) -> nn.Sequential:
    return nn.Sequential(nn.AvgPool2d(2), (saved / "body.0.bot.1").conv(width, 2 * width, 1, bias=False))


def _perceptron(
    saved: Checkpoint, width: int, hidden: int, *, first: int = 0, bias: bool = True
) -> nn.Module:
    return nn.Sequential(
        (saved / first).conv(width, hidden, 1, bias=bias),
        nn.LeakyReLU(_SLOPE, inplace=True),
        (saved / (first + 2)).conv(hidden, width, 1, bias=bias),
    )


class _Pyramid(nn.Module):
    """Refines each scale, then blends each into the next finer. Rounds differ only in how they enlarge."""

    def __init__(self, saved: Checkpoint) -> None:
        super().__init__()
        self.refine = nn.ModuleList(
            nn.Sequential(*(_Context(saved / f"dau_{name}.{index}", width) for index in range(2)))
            for name, width in _WIDTHS.items()
        )
        self.blends = nn.ModuleList(_Blend(saved / f"aff_{name}", _WIDTHS[name]) for name in ("top", "mid"))
        self.narrow = nn.ModuleList(
            (saved / f"up{scales}_{turn}.body.0.bot.0").conv(2 * width, width, 1, bias=False)
            for turn in (1, 2)
            for scales, width in ((21, _WIDTH), (32, 2 * _WIDTH))
        )

    def forward(self, turn: int, *scales: Tensor) -> list[Tensor]:
        refined = [refine(maps) for refine, maps in zip(self.refine, scales, strict=True)]
        for level in 1, 0:
            below = doubled(self.narrow[2 * turn + level](refined[level + 1]))
            refined[level] = self.blends[level](refined[level], below)
        return refined


class _Context(nn.Module):
    """A residual block whose change is shifted by a summary of the whole image."""

    def __init__(self, saved: Checkpoint, width: int) -> None:
        super().__init__()
        first, second = ((saved / f"body.{position}").conv(width, width, 3) for position in (0, 2))
        self.change = nn.Sequential(first, nn.LeakyReLU(_SLOPE, inplace=True), second)
        self.salience = (saved / "gcnet.conv_mask").conv(width, 1, 1)
        self.shift = _perceptron(saved / "gcnet.channel_add_conv", width, width)

    def forward(self, maps: Tensor) -> Tensor:
        change = self.change(maps)
        summary = self.salience(change).flatten().softmax(0) @ as_rows(change)
        return F.leaky_relu_(change.add_(self.shift(summary.view(1, -1, 1, 1))), _SLOPE).add_(maps)


class _Blend(nn.Module):
    """Twice a mix of two maps, in shares that follow from their sum, both locally and on average."""

    def __init__(self, saved: Checkpoint, width: int) -> None:
        super().__init__()
        self.local = _perceptron(saved / "local_att", width, width // 4)
        self.overall = _perceptron(saved / "global_att", width, width // 4, first=1)

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        total = first + second
        share = self.local(total).add_(self.overall(total.mean((2, 3), keepdim=True))).sigmoid_()
        return torch.lerp(second, first, share, out=share).mul_(2)


class _Dilated(nn.Module):
    def __init__(self, saved: Checkpoint, width: int) -> None:
        super().__init__()
        self.reaches = nn.ModuleList(
            (saved / f"atrous_layers.{index}").conv(width, width // 2, 3, dilation=index + 1)
            for index in range(4)
        )
        self.mix = (saved / "conv").conv(2 * width, width, 1)
        self.blend = _Blend(saved / "att", width)

    def forward(self, maps: Tensor) -> Tensor:
        mixed = self.mix(*(F.leaky_relu_(reach(maps), _SLOPE) for reach in self.reaches))
        return self.blend(maps, F.leaky_relu_(mixed, _SLOPE))


class _Guide(nn.Module):
    """Lets the illumination scale and shift the maps, and steer a deformable convolution."""

    def __init__(self, saved: Checkpoint) -> None:
        super().__init__()
        self.gain, self.shift = (
            _perceptron(saved / f"sft.conv_{name}", _WIDTH, _WIDTH, bias=False) for name in ("gamma", "beta")
        )
        self.steer = (saved / "dcn.conv_offset_mask").conv(2 * _WIDTH, 27, 3)
        self.deform = DeformableConv(saved.tensor("dcn.weight", _WIDTH, _WIDTH, 3, 3))

    def prepare(self, light: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """What both rounds need of the illumination."""
        return light, self.gain(light).add_(1), self.shift(light)

    def forward(self, maps: Tensor, light: Tensor, gain: Tensor, shift: Tensor) -> Tensor:
        offsets, logits = self.steer(maps, light).split([18, 9], 1)
        return self.deform(maps, offsets, logits.sigmoid()).addcmul_(maps, gain).add_(shift)
