"""NU2Net: Guo et al., "Underwater Ranker: Learn Which Is Better and How to Be Better" (2023)."""

from torch import Tensor, nn

from uiebench.options import Device, Weights
from uiebench_enhancers.learned.checkpoint import Checkpoint, open_checkpoint
from uiebench_enhancers.learned.layers import doubled, instance_norm, max_pooled, stretch
from uiebench_enhancers.learned.tf32 import FullPrecision
from uiebench_enhancers.learned.wrapper import Baseline

_WIDTHS = {1: 64, 2: 128, 3: 256, 4: 512}
_HEAD = 16


class Nu2Net(Baseline):
    """A U-shaped network that adds a change to the image, then stretches what leaves the range.

    Parameters
    ----------
    weights
        The authors' `NU2Net_ckpt.pth`.
    """

    def __init__(self, *, weights: Weights, device: Device = "auto") -> None:
        saved = open_checkpoint("nu2net", weights, "NU2Net_ckpt")
        super().__init__(Network(saved), multiple=8, device=device)


class Network(nn.Module):
    def __init__(self, saved: Checkpoint) -> None:
        super().__init__()
        self.change = nn.Sequential(
            FullPrecision(
                (saved / "encoder.e_stage1.0").conv(3, _WIDTHS[1], 3),
                _unit(saved / "encoder.e_stage1.1", _WIDTHS[1], _WIDTHS[1]),
            ),
            _Detour(saved, 2),
            _unit(saved / "decoder.d_stage1.0", _WIDTHS[1], _HEAD),
            (saved / "decoder.output.0").conv(_HEAD, 3, 1),
            nn.Tanh(),
        )

    def forward(self, image: Tensor) -> Tensor:
        return stretch(image + self.change(image))


class _Detour(nn.Module):
    """Adds what this level and all the coarser ones make of its input."""

    def __init__(self, saved: Checkpoint, level: int) -> None:
        super().__init__()
        outer, inner = _WIDTHS[level - 1], _WIDTHS[level]
        self.layers = nn.Sequential(
            _unit(saved / f"encoder.e_stage{level}.1", outer, inner),
            _Detour(saved, level + 1) if level + 1 in _WIDTHS else nn.Identity(),
            _unit(saved / f"decoder.d_stage{level}.0", inner, outer),
        )

    def forward(self, maps: Tensor) -> Tensor:
        return doubled(self.layers(max_pooled(maps)), align_corners=True).add_(maps)


def _unit(saved: Checkpoint, inputs: int, outputs: int) -> nn.Module:
    conv = (saved / "out.0").conv(inputs, outputs, 3)
    return nn.Sequential(conv, instance_norm(outputs, relu=False), nn.ELU(inplace=True))
