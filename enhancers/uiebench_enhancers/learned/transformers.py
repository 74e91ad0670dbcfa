"""The transformer blocks on AutoEnh's path. No attention here compares pixel with pixel."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uiebench_enhancers.learned.checkpoint import Checkpoint
from uiebench_enhancers.learned.layers import Conv, as_maps, as_rows

_HEADS, _GROUPS = 2, 8
_EXPANSION = 2.66
_ROWS_AT_ONCE = 16


class Block(nn.Module):
    def __init__(
        self, saved: Checkpoint, width: int, attention: Callable[[Checkpoint, int], nn.Module]
    ) -> None:
        super().__init__()
        saved = saved / 0
        self.attend = nn.Sequential(_LayerNorm(saved / "norm1.body", width), attention(saved / "attn", width))
        self.norm = _LayerNorm(saved / "norm2.body", width)
        hidden = int(width * _EXPANSION)
        spread = saved.tensor("ffn.project_in.weight", 2 * hidden, width, 1, 1).chunk(2)
        filters = saved.tensor("ffn.dwconv.weight", 2 * hidden, 1, 3, 3).chunk(2)
        self.gate, self.value = (
            nn.Sequential(Conv(across), Conv(within, groups=hidden))
            for across, within in zip(spread, filters, strict=True)
        )
        self.narrow = (saved / "ffn.project_out").conv(hidden, width, 1, bias=False)

    def forward(self, maps: Tensor) -> Tensor:
        maps = self.attend(maps).add_(maps)
        normal = self.norm(maps)
        # A CPU works in strips, because the hidden maps are five times as large as the others.
        rows = _ROWS_AT_ONCE if maps.is_cpu else maps.shape[2]
        for top in range(0, maps.shape[2], rows):
            above, end = min(top, 1), top + rows
            strip, kept = normal[:, :, top - above : end + 1], slice(above, above + rows)
            hidden = F.gelu(self.gate(strip)[:, :, kept]).mul_(self.value(strip)[:, :, kept])
            maps[:, :, top:end].add_(self.narrow(hidden))
        return maps


class _LayerNorm(nn.Module):
    def __init__(self, saved: Checkpoint, width: int) -> None:
        super().__init__()
        self.gain, self.offset = map(nn.Buffer, saved.affine(width))

    def forward(self, maps: Tensor) -> Tensor:
        return as_maps(F.layer_norm(as_rows(maps), self.gain.shape, self.gain, self.offset), maps)


def _by_head(maps: Tensor) -> Tensor:
    """Heads x pixels x channels."""
    return as_rows(maps).unflatten(1, (_HEADS, -1)).transpose(0, 1)


class ChannelAttention(nn.Module):
    """Channels attend to each other, by the cosine between their maps."""

    def __init__(self, saved: Checkpoint, width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(
            (saved / "qkv").conv(width, 3 * width, 1, bias=False),
            (saved / "qkv_dwconv").conv(3 * width, 3 * width, 3, bias=False, groups=3 * width),
        )
        self.sharpness = nn.Buffer(saved.tensor("temperature", _HEADS, 1, 1))
        self.out = (saved / "project_out").conv(width, width, 1, bias=False)

    def forward(self, maps: Tensor) -> Tensor:
        queries, keys, values = map(_by_head, self.project(maps).chunk(3, 1))
        cosines = F.normalize(queries, dim=1).mT @ F.normalize(keys, dim=1)
        attended = values @ (cosines * self.sharpness).softmax(2).mT
        return self.out(as_maps(attended.transpose(0, 1), maps))


class DoubleAttention(nn.Module):
    """Gathers a few descriptors from the whole image, and gives each pixel its own mix of them."""

    def __init__(self, saved: Checkpoint, width: int) -> None:
        super().__init__()
        width //= _HEADS
        self.describe, self.gather, self.spread = (
            (saved / f"conv{name}").conv(width, width, 1) for name in "ABV"
        )

    def forward(self, maps: Tensor) -> Tensor:
        # The heads share their weights, so they pass as the two columns of one narrow image.
        heads = as_rows(maps).unflatten(1, (_HEADS, -1))[None].permute(0, 3, 1, 2)
        focus = self.gather(heads)[0].permute(1, 2, 0)
        totals = focus.sub_(focus.amax(0)).exp_().sum(0)
        # A projection commutes with a weighted mean, and is far cheaper after it.
        means = focus.permute(1, 2, 0) @ _by_head(maps) / totals[..., None]
        descriptors = self.describe(means[None].permute(0, 3, 1, 2))[0].permute(1, 2, 0)
        mixes = as_rows(self.spread(heads))
        mixes = torch.softmax(mixes, 1, out=mixes).view_as(focus)
        for head, descriptor in enumerate(descriptors):
            torch.mm(mixes[:, head], descriptor, out=focus[:, head])
        return as_maps(focus, maps)


class GroupAttention(nn.Module):
    """Gates each group of channels by how much a pixel resembles the group's mean."""

    def __init__(self, saved: Checkpoint, width: int) -> None:
        super().__init__()
        self.gain, self.offset = (
            nn.Buffer(saved.tensor(name, 1, _GROUPS, 1, 1).flatten().repeat(_HEADS))
            for name in ("weight", "bias")
        )

    def forward(self, maps: Tensor) -> Tensor:
        groups = as_rows(maps).unflatten(1, (_HEADS * _GROUPS, -1))
        likeness = groups.flatten(1) @ torch.block_diag(*groups.mean(0)).T
        standard = (likeness - likeness.mean(0) + 1e-5) / (likeness.std(0) + 1e-5)
        return as_maps(groups * (standard * self.gain + self.offset).sigmoid()[..., None], maps)
