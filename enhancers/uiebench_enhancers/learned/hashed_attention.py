"""Semi-UIR's non-local attention, among pixels that a random hash puts near each other.

The authors' code hashes whole vectors, but after sorting it reads only the first channel of the keys and of
the values, and repeats that over the others. Attention over such repeated vectors is attention over single
numbers, which is what is computed here.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uiebench_enhancers.learned.checkpoint import Checkpoint
from uiebench_enhancers.learned.layers import Conv, as_rows

_HASHES, _CHUNK, _MOST_DIRECTIONS = 4, 144, 64
_SHORTEST_KEY = 5e-5
# A CPU wants their scores in its cache. A GPU wants few calls, and these take 0.25 GB.
_CHUNKS_ON_A_CPU, _CHUNKS_ON_A_GPU = 16, 1024


class HashedAttention(nn.Module):
    def __init__(self, saved: Checkpoint, width: int) -> None:
        super().__init__()
        self.embed = (saved / "conv_match").conv(width, width // 4, 3)
        values = (saved / "conv_assembly").conv(width, width, 1)
        self.value = Conv(values.weight[:1], values.bias[:1])

    def forward(self, maps: Tensor, generator: torch.Generator) -> Tensor:
        embedded = as_rows(self.embed(maps))
        pixels, channels = embedded.shape
        count = min((pixels // _CHUNK + 1) // 2, _MOST_DIRECTIONS)
        directions = torch.randn(channels, _HASHES, count, generator=generator).to(maps)
        # The signed length of a vector that has the first channel's value in every channel.
        lengths, values = embedded[:, 0] * channels**0.5, self.value(maps).flatten()
        results, confidences = maps.new_empty(2, _HASHES, pixels)
        for index in range(_HASHES):
            order = _buckets(embedded @ directions[:, index]).argsort(stable=True)
            results[index, order], confidences[index, order] = _attended(lengths[order], values[order])
        return maps + (results * confidences.softmax(0)).sum(0).view(maps.shape[2:])


def _buckets(projections: Tensor) -> Tensor:
    """The nearest direction, where the opposite ones are numbered after them."""
    (high, along), (low, against) = projections.max(1), projections.min(1)
    return torch.where(high >= -low, along, against + projections.shape[1])


def _attended(queries: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """Each pixel's mean of the values in its chunk and the two beside it, and the log of its total score."""
    pixels = len(queries)
    # The last chunk is filled up by repeating the last pixels.
    repeated = pixels - -pixels % _CHUNK
    queries, values = (torch.cat([each, each[repeated:]]).view(-1, _CHUNK) for each in (queries, values))
    keys = (queries / _SHORTEST_KEY).clamp(-1, 1)
    keys, values = (torch.cat([each.roll(shift, 0) for shift in (0, 1, -1)], 1) for each in (keys, values))
    peaks = torch.maximum(queries * keys.amax(1, keepdim=True), queries * keys.amin(1, keepdim=True))
    with_ones = F.pad(values[..., None], (0, 1), value=1)
    pieces = (
        each.split(_CHUNKS_ON_A_CPU if queries.is_cpu else _CHUNKS_ON_A_GPU)
        for each in (queries[..., None], keys[:, None], -peaks[..., None], with_ones)
    )
    sums = torch.cat(
        [
            torch.addcmul(shift, query, key).exp_() @ terms
            for query, key, shift, terms in zip(*pieces, strict=True)
        ]
    )
    weighted, totals = sums.flatten(0, 1)[:pixels].T
    return weighted / totals, totals.log() + peaks.flatten()[:pixels]
