"""AutoEnh: "AutoEnhancer: Transformer on U-Net Architecture Search for Underwater Image Enhancement".

The checkpoint holds a supernet, with every candidate block at every place. Only the path that the authors'
search chose is built.
"""

from collections.abc import Callable
from functools import partial

import cv2
from torch import Tensor, nn

from uiebench.options import Device, Weights
from uiebench_enhancers.learned import transformers
from uiebench_enhancers.learned.checkpoint import Checkpoint, open_checkpoint
from uiebench_enhancers.learned.layers import from_bytes, joined
from uiebench_enhancers.learned.wrapper import Baseline

_WIDTHS = 48, 96, 192, 384

_CANDIDATES: dict[str, Callable[[Checkpoint, int], nn.Module]] = {
    "skipconnect": lambda saved, width: nn.ReLU(),
    "conv": lambda saved, width: nn.Sequential(
        (saved / "op.0").conv(width, width, 3, bias=False), nn.ReLU(inplace=True)
    ),
    "dil4Conv": lambda saved, width: nn.Sequential(
        (saved / "op.0").conv(width, width, 3, bias=False, dilation=4),
        (saved / "op.1").conv(width, width, 1, bias=False),
        nn.ReLU(inplace=True),
    ),
    "trans_normal": partial(transformers.Block, attention=transformers.ChannelAttention),
    "trans_dual": partial(transformers.Block, attention=transformers.DoubleAttention),
    "trans_sge": partial(transformers.Block, attention=transformers.GroupAttention),
}
_PATHS = {
    "rgb": ("conv", "trans_dual", "trans_dual", "trans_normal"),
    "lab": ("skipconnect", "trans_sge", "trans_sge", "dil4Conv"),
}


class AutoEnh(Baseline):
    """A U-shaped network with one encoder for RGB and one for Lab.

    Parameters
    ----------
    weights
        The authors' snapshot of the supernet.
    """

    def __init__(self, *, weights: Weights, device: Device = "auto") -> None:
        network = Network(open_checkpoint("autoenh", weights))
        super().__init__(network, multiple=8, device=device)


class Network(nn.Module):
    def __init__(self, saved: Checkpoint) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(_encoder(saved / "base", space) for space in _PATHS)
        self.merges = nn.ModuleList(
            (saved / f"align{level}.0").conv(2 * width, width, 3) for level, width in enumerate(_WIDTHS, 1)
        )
        decoder, width = saved / "search", _WIDTHS[1]
        self.rises = nn.ModuleList(
            [
                _Rise(decoder, 3, _WIDTHS[2], _Chosen(decoder / "decoder_block3", "conv", _WIDTHS[2])),
                _Rise(decoder, 2, width, _Chosen(decoder / "decoder_block2", "trans_dual", width)),
                _Rise(decoder, 1, _WIDTHS[0], _Chosen(decoder / "decoder_block1", "trans_dual", width)),
            ]
        )
        self.head = nn.Sequential(
            _Chosen(saved / "refine", "dil4Conv", width), (saved / "de_predict.0").conv(width, 3, 1)
        )

    def forward(self, image: Tensor) -> Tensor:
        streams, skips = [image, from_bytes(partial(cv2.cvtColor, code=cv2.COLOR_RGB2Lab), image)], []
        for *stages, merge in zip(*self.encoders, self.merges, strict=True):
            streams = [stage(maps) for stage, maps in zip(stages, streams, strict=True)]
            skips.append(merge(*streams).relu_())
        maps = skips.pop()
        for rise in self.rises:
            maps = rise(maps, skips.pop())
        return self.head(maps)


def _encoder(saved: Checkpoint, space: str) -> nn.ModuleList:
    stages = nn.ModuleList()
    for level, (width, candidate) in enumerate(zip(_WIDTHS, _PATHS[space], strict=True), 1):
        conv = saved / f"conv{level}_{space}.0"
        if level == 1:
            entry: nn.Module = conv.conv(3, width, 3, bias=False)
        else:
            narrow = conv.conv(width // 2, width // 4, 3, bias=(level, space) != (2, "lab"))
            entry = nn.Sequential(narrow, nn.PixelUnshuffle(2))
        stages.append(nn.Sequential(entry, _Chosen(saved / f"block{level}", candidate, width)))
    return stages


class _Chosen(nn.Module):
    """One candidate of a place in the supernet, with the input added."""

    def __init__(self, saved: Checkpoint, candidate: str, width: int) -> None:
        super().__init__()
        self.block = _CANDIDATES[candidate](saved / f"resblock_{candidate}", width)

    def forward(self, maps: Tensor) -> Tensor:
        return self.block(maps).add_(maps)


class _Rise(nn.Module):
    """Doubles the size and takes in a skip connection. The finest level keeps the channels of both."""

    def __init__(self, saved: Checkpoint, level: int, width: int, block: nn.Module) -> None:
        super().__init__()
        widen = (saved / f"conv_up{level}.0").conv(2 * width, 4 * width, 3, bias=False)
        self.enlarge = nn.Sequential(widen, nn.PixelShuffle(2))
        self.merge = (
            (saved / f"conv_cat{level}").conv(2 * width, width, 1, bias=False) if level > 1 else joined
        )
        self.block = block

    def forward(self, maps: Tensor, skip: Tensor) -> Tensor:
        return self.block(self.merge(self.enlarge(maps), skip))
