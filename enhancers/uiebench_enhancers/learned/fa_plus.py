"""FA+Net: Jiang et al., "Five A+ Network: You Only Need 9K Parameters for Underwater Image Enhancement"."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uiebench.downloads.digests import digest_of
from uiebench.options import Device, Weights
from uiebench_enhancers.learned.checkpoint import Checkpoint, open_checkpoint
from uiebench_enhancers.learned.layers import Conv, InstanceNorm
from uiebench_enhancers.learned.wrapper import Baseline

_WIDTH, _QUARTER = 16, 4
_CELLS = {"conv1010": 128, "conv1020": 64, "conv1030": 32}
_TINY = 1e-8
# The files do not say with which share of the Fourier branch they were trained, so they are recognised.
_USUAL_SHARE = 0.1
_SHARES = {"sha256:e4045bb230873b04b25dde62bd5da8e5df25e6fc2c6756156aab86b2df6a7810": 0.4}


class FaPlus(Baseline):
    """A branch for colour and one for detail, merged through an inverse Fourier transform, then refined.

    Parameters
    ----------
    weights
        Either of the authors' files. From a folder that holds both, `FAPlusNet-alpha-0.1.pth` is taken.
    """

    def __init__(self, *, weights: Weights, device: Device = "auto") -> None:
        saved = open_checkpoint("fa-plus", weights, "FAPlusNet-alpha-0.1")
        network = Network(saved, _SHARES.get(digest_of(saved.path, "sha256"), _USUAL_SHARE))
        super().__init__(network, smallest=max(_CELLS.values()), device=device)


class Network(nn.Module):
    def __init__(self, saved: Checkpoint, fourier_share: float = _USUAL_SHARE) -> None:
        super().__init__()
        self.stem = (saved / "conv1").conv(3, _WIDTH, 1)
        self.colour, self.detail = _Colour(saved / "color_cer_1"), _Pyramid(saved / "pyramid_enhance")
        self.refine = nn.Sequential(
            _Fourier(saved / "fusion_mixer", fourier_share),
            (saved / "fusion_mixer.Conv2").conv(_WIDTH, _WIDTH, 1),
            nn.ReLU(inplace=True),
            (saved / "conv2").conv(_WIDTH, _WIDTH, 1),
            _Colour(saved / "color_cer_2"),
        )
        self.gate = _two_layers(saved / "stage2.pa", 2, nn.ReLU(inplace=True), 1)
        self.head = (saved / "conv3").conv(_WIDTH, 3, 1)

    def forward(self, image: Tensor) -> Tensor:
        maps = self.stem(image)
        maps = self.refine(self.colour(maps).add_(self.detail(maps)))
        return self.head(maps.mul_(self.gate(maps).sigmoid_()).relu_())


def _two_layers(saved: Checkpoint, hidden: int, activation: nn.Module, outputs: int = _WIDTH) -> nn.Module:
    return nn.Sequential(
        (saved / 0).conv(_WIDTH, hidden, 1), activation, (saved / 2).conv(hidden, outputs, 1)
    )


class _Colour(nn.Module):
    """Three quarters of the channels are widened, normalised and narrowed. The fourth gains their sum."""

    def __init__(self, saved: Checkpoint) -> None:
        super().__init__()
        widen = [saved.tensor(f"conv_first_{part}.weight", _WIDTH, _QUARTER, 1, 1) for part in "rgb"]
        narrow = [saved.tensor(f"conv_out_{part}.weight", _QUARTER, _WIDTH, 1, 1) for part in "rgb"]
        norms = zip(*((saved / f"instance_{part}").affine(_WIDTH) for part in "rgb"), strict=True)
        first = F.pad(torch.block_diag(*(each.flatten(1) for each in widen)), (0, _QUARTER))
        apart, summed = (
            torch.block_diag(*(each.flatten(1) for each in narrow)),
            torch.cat(narrow, 1).flatten(1),
        )
        self.layers = nn.Sequential(
            Conv(first[..., None, None]),
            InstanceNorm(*map(torch.cat, norms), relu=False),
            Conv(torch.cat([apart, summed])[..., None, None]),
        )

    def forward(self, maps: Tensor) -> Tensor:
        result = self.layers(maps)
        result[:, -_QUARTER:] += maps[:, -_QUARTER:]
        return result


class _Pyramid(nn.Module):
    """Adds a channel for the mean over square cells of each size."""

    def __init__(self, saved: Checkpoint) -> None:
        super().__init__()
        self.first = (saved / "refine2").conv(_WIDTH, _WIDTH, 3)
        self.summaries = nn.ModuleList((saved / name).conv(_WIDTH, 1, 1) for name in _CELLS)
        self.last = (saved / "refine3").conv(len(_CELLS) + _WIDTH, _WIDTH, 3)

    def forward(self, maps: Tensor) -> Tensor:
        maps, smallest = self.first(maps).relu_(), min(_CELLS.values())
        means = F.avg_pool2d(maps, smallest)
        levels = [
            F.interpolate(summary(F.avg_pool2d(means, side // smallest)).relu_(), maps.shape[2:])
            for summary, side in zip(self.summaries, _CELLS.values(), strict=True)
        ]
        return self.last(torch.cat(levels, 1), maps).tanh_()


class _Fourier(nn.Module):
    """The weights were trained to take the maps themselves for a spectrum, with no forward transform."""

    def __init__(self, saved: Checkpoint, share: float) -> None:
        super().__init__()
        self.share = share
        self.magnitude, self.phase = (
            _two_layers(saved / name, 2 * _WIDTH, nn.LeakyReLU(0.1, inplace=True))
            for name in ("Conv1", "Conv1_1")
        )

    def forward(self, maps: Tensor) -> Tensor:
        # The inverse transform of a real image reads only this half.
        half = maps[..., : maps.shape[3] // 2 + 1] + _TINY
        magnitude, phase = self.magnitude(half.abs()), self.phase(half.angle())
        spectrum = torch.complex(magnitude * phase.cos(), magnitude * phase.sin())
        return maps.lerp_(torch.fft.irfft2(spectrum, maps.shape[2:]).abs_().add_(_TINY), self.share)
