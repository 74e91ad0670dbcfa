"""USUIR: Fu et al., "Unsupervised Underwater Image Restoration: From a Homology Perspective" (2022)."""

from torch import nn

from uiebench.options import Device, Weights
from uiebench_enhancers.learned.checkpoint import Checkpoint, open_checkpoint
from uiebench_enhancers.learned.layers import instance_norm
from uiebench_enhancers.learned.tf32 import FullPrecision
from uiebench_enhancers.learned.wrapper import Baseline

_WIDTH = 64


class Usuir(Baseline):
    """The network for the scene's radiance. Its twin for the transmission serves training alone.

    Parameters
    ----------
    weights
        Either of the authors' files. From a folder that holds both, `UIEBD_final.pth` is taken.
    """

    def __init__(self, *, weights: Weights, device: Device = "auto") -> None:
        saved = open_checkpoint("usuir", weights, "UIEBD_final")
        super().__init__(network(saved), smallest=2, device=device)


def network(saved: Checkpoint) -> nn.Module:
    saved, layers = saved / "image_net", nn.Sequential()
    for number, inputs in enumerate((3, _WIDTH, _WIDTH, _WIDTH), 1):
        conv = (saved / f"conv{number}.1").conv(inputs, _WIDTH, 3, mirror=True)
        layers.append(FullPrecision(conv) if number == 1 else conv).append(instance_norm(_WIDTH))
    return layers.append((saved / "final.0").conv(_WIDTH, 3, 1)).append(nn.Sigmoid())
