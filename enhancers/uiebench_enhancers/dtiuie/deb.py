"""The detail enhancement branch (DEB), section IV-E of the paper: residual blocks at full resolution.

Its maps are the largest that DTI-UIE makes, so where no gradient is wanted they are changed in place.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uiebench.training.convolution import conv3x3
from uiebench_enhancers.dtiuie.layers import Gelu, preactivated_pair, start_at_zero

_BLOCKS = 4
_PATCH_PLANES = 3 * 9 + 1


class Squeeze(nn.Module):
    """Two 1x1 convolutions with few channels between them, on batch x pixels x channels."""

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(width, max(width // 16, 4), 1)
        self.widen = nn.Conv2d(self.narrow.out_channels, outputs, 1)

    def forward(self, rows: Tensor, channel_weights: Tensor | float = 1.0) -> Tensor:
        """Of `rows * channel_weights`. Scaling the kernel instead spares a copy of the rows."""
        kernel, bias = self.narrow.parameters()
        hidden = rows @ (kernel.flatten(1) * channel_weights).mT + bias
        return F.linear(hidden.relu_(), self.widen.weight.flatten(1), self.widen.bias)


class Rcb(nn.Module):
    """The residual convolution block: two convolutions, then channel and pixel attention."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.activation = Gelu()
        self.second = nn.Conv2d(width, width, 3, padding=1)
        self.channel_attention = Squeeze(width, width)
        self.pixel_attention = Squeeze(width, 1)

    def forward(self, features: Tensor, convolved: Tensor | None = None) -> Tensor:
        """`convolved` is `self.first(features)`, where the caller has a cheaper way to it."""
        detail = self.second(self.activation(self.first(features) if convolved is None else convolved))
        return self.attend_and_add(detail, features)

    def attend_and_add(self, detail: Tensor, features: Tensor) -> Tensor:
        # As batch x pixels x channels, the gradients stay in channels-last order and broadcasts are products.
        rows, skipped = (each.permute(0, 2, 3, 1).flatten(1, 2) for each in (detail, features))
        mean = rows.sum(1, keepdim=True) / rows.shape[1]
        # Pooling is the faster on a CPU, but a GPU would give each channel a single thread.
        peak = (F.max_pool2d(detail, detail.shape[2:]).flatten(1) if rows.is_cpu else rows.amax(1))[:, None]
        channel_weights = (self.channel_attention(mean) + self.channel_attention(peak)).sigmoid()
        pixel_weights = self.pixel_attention(rows, channel_weights).sigmoid()
        if torch.is_grad_enabled():
            rows = torch.addcmul(skipped, rows, pixel_weights * channel_weights)
        else:
            rows = torch.addcmul(skipped, rows.mul_(channel_weights), pixel_weights, out=rows)
        return rows.unflatten(1, detail.shape[2:]).permute(0, 3, 1, 2)


class NormalisedRcb(Rcb):
    """The block of layout v0."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.norm = nn.BatchNorm2d(width)

    def forward(self, features: Tensor) -> Tensor:  # type: ignore[override]
        return self.attend_and_add(self.second(self.first(self.norm(features)).relu_() + features), features)


class DetailEnhancementBranch(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, width, 3, padding=1)
        self.blocks = nn.ModuleList(Rcb(width) for _ in range(_BLOCKS))
        self.head = nn.Conv2d(width, 3, 3, padding=1)
        start_at_zero(self.head)

    def forward(self, images: Tensor) -> Tensor:
        """The change to add to the images."""
        stem = self.stem(images)
        merging_pays = self.stem.out_channels > _PATCH_PLANES
        first, *others = self.blocks
        features = first(stem, self._stem_and_first(images) if merging_pays else None)
        for block in others:
            features = block(features)
        return self.head(features.add_(stem))

    def _stem_and_first(self, images: Tensor) -> Tensor:
        """The first block's first convolution of the stem, from 28 planes in place of the stem's 256.

        The stem is a linear map of each pixel's 3x3 patch and a one. Those planes are padded with zeros just
        where the stem's output would be, so the result is exact at the borders too.
        """
        count, _, height, width = images.shape
        patches = F.unfold(images, 3, padding=1).view(count, -1, height, width)
        planes = torch.cat([patches, torch.ones_like(images[:, :1])], 1)
        stem_kernel, stem_bias = self.stem.parameters()
        kernel, bias = self.get_submodule("blocks.0.first").parameters()
        linear_map = torch.cat([stem_kernel.flatten(1), stem_bias[:, None]], 1)
        return conv3x3(planes, torch.einsum("omyx,mp->opyx", kernel, linear_map), bias)


class NormalisedDetailEnhancementBranch(nn.Module):
    """Layout v0."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.stem = preactivated_pair(3, width, width)
        self.blocks = nn.Sequential(*(NormalisedRcb(width) for _ in range(_BLOCKS)))
        self.head = preactivated_pair(width, 3, 3)

    def forward(self, images: Tensor) -> Tensor:
        stem = self.stem(images)
        return self.head(self.blocks(stem).add_(stem))
