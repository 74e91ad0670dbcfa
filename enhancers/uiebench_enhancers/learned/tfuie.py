"""TFUIE: "Task-Friendly Underwater Image Enhancement for Machine Vision Applications"."""

from torch import Tensor, nn

from uiebench.options import Device, Weights
from uiebench_enhancers.learned.checkpoint import Checkpoint, open_parts
from uiebench_enhancers.learned.layers import doubled, instance_norm
from uiebench_enhancers.learned.wrapper import Baseline

_WIDTH, _GROWTH = 64, 32
_LEVELS = 1, 2, 3, 4


class Tfuie(Baseline):
    """A U-shaped network of dense blocks: the underwater encoder, then the in-air decoder.

    Parameters
    ----------
    weights
        A folder or a repository with the authors' `latest_net_E_A.pth` and `latest_net_G_B.pth`.
    """

    def __init__(self, *, weights: Weights, device: Device = "auto") -> None:
        network = Network(*open_parts("tfuie", weights, "latest_net_E_A", "latest_net_G_B"))
        super().__init__(network, value_range=(-1, 1), multiple=16, device=device)


class Network(nn.Module):
    def __init__(self, encoder: Checkpoint, decoder: Checkpoint) -> None:
        super().__init__()
        body: nn.Module = _Dense(encoder / "Latent")
        for level in reversed(_LEVELS):
            body = _Level(encoder, decoder, level, body)
        self.layers = nn.Sequential(
            *_normalised(encoder / "conv1", 3, 3),
            *_normalised(encoder / "conv2", _WIDTH, 3),
            body,
            *_normalised(decoder / "fusion", _WIDTH, 1),
            *_normalised(decoder / "fusion", _WIDTH, 3, first=3),
            (decoder / "fusion2.0").conv(_WIDTH, 3, 3),
        )

    def forward(self, image: Tensor) -> Tensor:
        return self.layers(image).tanh_()


def _normalised(saved: Checkpoint, inputs: int, side: int, first: int = 0) -> tuple[nn.Module, nn.Module]:
    return (saved / first).conv(inputs, _WIDTH, side), (saved / (first + 1)).instance_norm(_WIDTH)


class _Level(nn.Module):
    """One scale of the encoder and of the decoder, around all the coarser ones."""

    def __init__(self, encoder: Checkpoint, decoder: Checkpoint, level: int, coarser: nn.Module) -> None:
        super().__init__()
        self.encode = _Dense(encoder / f"Dense_Down_{level}")
        down = (encoder / f"trans_down_{level}.conv0").conv(_WIDTH, _WIDTH, 3, stride=2)
        self.descend = nn.Sequential(down, instance_norm(_WIDTH), coarser)
        up = (decoder / f"trans_up_{level}.conv0").conv(_WIDTH, _WIDTH, 3)
        self.ascend = nn.Sequential(up, instance_norm(_WIDTH))
        self.merge, norm = _normalised(decoder / f"up_{level}_fusion", 2 * _WIDTH, 1)
        self.decode = nn.Sequential(norm, _Dense(decoder / f"Dense_Up_{level}"))
        # The weights expect the skip connection last at the two fine scales, and first at the others.
        self.skip_last = level <= 2

    def forward(self, maps: Tensor) -> Tensor:
        skip = self.encode(maps)
        below = self.ascend(doubled(self.descend(skip)))
        return self.decode(self.merge(below, skip) if self.skip_last else self.merge(skip, below))


class _Dense(nn.Module):
    def __init__(self, saved: Checkpoint) -> None:
        super().__init__()
        self.growers = nn.ModuleList(
            (saved / f"group_list.{index}.0").conv(_WIDTH + index * _GROWTH, _GROWTH, 3) for index in range(3)
        )
        self.mix = (saved / "fusion.0").conv(_WIDTH + 3 * _GROWTH, _WIDTH, 1)

    def forward(self, maps: Tensor) -> Tensor:
        parts = [maps]
        for grow in self.growers:
            parts.append(grow(*parts).relu_())
        return self.mix(*parts).relu_().add_(maps)
