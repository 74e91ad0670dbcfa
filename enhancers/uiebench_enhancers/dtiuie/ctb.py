"""The conv-attention transformer block (CTB) and its task-aware form (TA-CTB), section IV-C of the paper."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uiebench_enhancers.dtiuie.layers import Gelu

_WINDOW_EIGHTHS = {3: 2, 5: 3, 7: 3}
"""The side of each local window, and the share of the channels that use it."""
_WIDEST = max(_WINDOW_EIGHTHS)


class ConvAttention(nn.Module):
    """Equations 7 to 9, on batch x height x width x channels."""

    def __init__(self, width: int, heads: int, task_aware: bool) -> None:
        super().__init__()
        self.heads, self.head_width = heads, width // heads
        self.query, self.key, self.value = (nn.Linear(width, width, bias=False) for _ in range(3))
        shares = {window: width * eighths // 8 for window, eighths in _WINDOW_EIGHTHS.items()}
        self.windows = nn.ModuleList(nn.Conv2d(n, n, window, groups=n) for window, n in shares.items())
        self.query_mix = nn.Linear(2 * self.head_width, self.head_width) if task_aware else None
        self.projection = nn.Linear(width, width)

    def forward(self, tokens: Tensor, prior: Tensor | None) -> Tensor:
        global_query = local_query = self.query(tokens)
        if self.query_mix is not None:
            # As in the authors' code. The paper prints the mixed query in both terms.
            global_query = self.query(prior)
            by_head = [query.unflatten(3, (self.heads, -1)) for query in (global_query, local_query)]
            local_query = self.query_mix(torch.cat(by_head, 4)).flatten(3)
        value = self.value(tokens)
        attended = global_query.flatten(1, 2) @ self._context(self.key(tokens), value)
        return self.projection(torch.addcmul(attended.view_as(value), local_query, self._local(value)))

    def _context(self, key: Tensor, value: Tensor) -> Tensor:
        """Every head's softmax(K)'V, scaled, as the blocks of one matrix, so that heads need no copies."""
        keys = key.flatten(1, 2)
        # A GPU's softmax is fast along the last axis only.
        context = (keys.softmax(1).mT if keys.is_cpu else keys.mT.softmax(2)) @ value.flatten(1, 2)
        head = torch.arange(key.shape[3], device=key.device) // self.head_width
        return context * (head[:, None] == head) * self.head_width**-0.5

    def _local(self, value: Tensor) -> Tensor:
        """The relative position encoding. One convolution with padded kernels is faster than three."""
        margins = [(_WIDEST - window) // 2 for window in _WINDOW_EIGHTHS]
        weights, biases = zip(*(conv.parameters() for conv in self.windows), strict=True)
        kernels = [F.pad(weight, [margin] * 4) for weight, margin in zip(weights, margins, strict=True)]
        bias = torch.cat(biases)
        maps = value.permute(0, 3, 1, 2)
        return F.conv2d(maps, torch.cat(kernels), bias, padding=_WIDEST // 2, groups=len(bias)).permute(
            0, 2, 3, 1
        )


class Ctb(nn.Module):
    """A task-aware block also takes a prior with the features' shape."""

    def __init__(self, width: int, heads: int, task_aware: bool = False) -> None:
        super().__init__()
        self.embedding = nn.Sequential(
            nn.Conv2d(width, width, 3, padding=1, bias=False), nn.BatchNorm2d(width)
        )
        self.position = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.attention_norm = nn.LayerNorm(width)
        self.attention = ConvAttention(width, heads, task_aware)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), Gelu(), nn.Linear(4 * width, width)
        )

    def forward(self, features: Tensor, prior: Tensor | None = None) -> Tensor:
        # One batch for both streams, so that training normalises them by the statistics that it saves.
        embedded = self.embedding(features if prior is None else torch.cat([features, prior]))
        tokens = (embedded + self.position(embedded)).permute(0, 2, 3, 1)
        normed, count = self.attention_norm(tokens), len(features)
        tokens = tokens[:count] + self.attention(normed[:count], None if prior is None else normed[count:])
        return (tokens + self.feed_forward(tokens)).permute(0, 3, 1, 2)
