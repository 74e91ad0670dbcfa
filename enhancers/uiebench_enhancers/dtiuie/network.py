"""The whole of DTI-UIE at inference: the prior network, the two branches, and images as its tensors."""

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from uiebench_enhancers.dtiuie.architecture import PRESETS, STRIDE, Architecture
from uiebench_enhancers.dtiuie.deb import DetailEnhancementBranch, NormalisedDetailEnhancementBranch
from uiebench_enhancers.dtiuie.frb import FeatureRestorationBranch
from uiebench_enhancers.dtiuie.task_network import TaskNetwork
from uiebench_enhancers.learned.layers import stretch

_DEB_LAYOUTS = {"v0": NormalisedDetailEnhancementBranch, "v1": DetailEnhancementBranch}


class Network(nn.Module):
    """Batch x 3 x height x width on 0..1, of any size, to the same."""

    def __init__(self, architecture: Architecture, pretrained: bool = False) -> None:
        super().__init__()
        self.architecture = architecture
        preset, has_priors = PRESETS[architecture.preset], architecture.has_priors
        self.frb = (
            FeatureRestorationBranch(preset.frb_width, preset.heads, has_priors) if architecture.frb else None
        )
        self.deb = _DEB_LAYOUTS[architecture.deb_layout](preset.deb_width) if architecture.deb else None
        self.prior = TaskNetwork(architecture, pretrained) if has_priors else None

    def forward(self, images: Tensor) -> Tensor:
        return self.unclipped(images).clamp(0, 1)

    def unclipped(self, images: Tensor) -> Tensor:
        """What the pixel loss sees, so that a value out of range still has a gradient."""
        images = enhanced = images.contiguous(memory_format=torch.channels_last)
        if self.frb is not None:
            height, width = images.shape[2:]
            padded = F.pad(images, (0, -width % STRIDE, 0, -height % STRIDE), mode="replicate")
            with torch.no_grad():
                priors = () if self.prior is None else self.prior.priors(padded)
            enhanced = enhanced + self.frb(padded, priors)[..., :height, :width]
        if self.deb is not None:
            enhanced = enhanced + self.deb(images)
        return stretch(enhanced) if self.architecture.stretch else enhanced

    def branch_parameters(self) -> list[nn.Parameter]:
        """Those of the paper's enhancement network, which leaves out the prior network."""
        return [each for branch in (self.frb, self.deb) if branch is not None for each in branch.parameters()]


def to_tensor(images: NDArray[np.uint8], device: torch.device) -> Tensor:
    """Batch x height x width x 3 bytes as batch x 3 x height x width on 0..1."""
    return torch.from_numpy(np.array(images, order="C")).to(device).permute(0, 3, 1, 2) / 255


def to_floats(images: Tensor) -> NDArray[np.float32]:
    return images.permute(0, 2, 3, 1).contiguous().cpu().numpy()


def to_bytes(images: Tensor) -> NDArray[np.uint8]:
    return (255 * images).round().byte().permute(0, 2, 3, 1).contiguous().cpu().numpy()
