"""A head that gives classes to the four quarters of each cell, from that cell's features alone."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from uiebench.images import Mask, Size
from uiebench.plugins import TrainSplit
from uiebench.training.batch_order import Draw
from uiebench_detectors.outputs import best_classes
from uiebench_detectors.probe.encoder import Layout

_CELLS_IN_A_STEP = 512
_EARLY_GAIN = 4.0
"""The deepest level can change its mind about a whole object when the colours change, which makes gains
noisy. Under weight decay, a head leans on its larger inputs."""
_IOU_SHARE = 0.3
_LABELS = 4
"""Along each side of a quarter."""


class SemanticHead(nn.Module):
    def __init__(self, layout: Layout, classes: int, channels: int) -> None:
        super().__init__()
        self.grid, self.classes = layout.grid, classes
        *early, deepest = layout.widths
        self.gains = nn.Buffer(torch.tensor([_EARLY_GAIN] * sum(early) + [1.0] * deepest))
        self.norm = nn.BatchNorm1d(len(self.gains), affine=False)
        self.hidden = nn.Linear(len(self.gains), channels)
        self.class_scores = nn.Linear(channels, 4 * classes)

    def forward(self, cells: Tensor) -> Tensor:
        """Cells x classes x quarters."""
        hidden = F.gelu(self.hidden(self.norm(cells).mul_(self.gains)))
        return self.class_scores(hidden).unflatten(1, (self.classes, 4))

    def targets(self, train: TrainSplit) -> Callable[[Sequence[Draw]], object]:
        across, down = self.grid
        masks = np.asarray(train.masks((2 * _LABELS * across, 2 * _LABELS * down)))
        by_cell = masks.reshape(-1, down, 2, _LABELS, across, 2, _LABELS).transpose(0, 1, 4, 2, 5, 3, 6)
        return lambda batch: (by_cell, np.array([draw.image for draw in batch]))

    def loss(
        self, features: Sequence[NDArray[np.float16]], targets: tuple[NDArray[np.uint8], NDArray[np.intp]]
    ) -> Tensor:
        """On a few cells of many images, which teach far more than all the cells of a few."""
        (labels, images), device = targets, self.class_scores.weight.device
        shape = len(images), -(-_CELLS_IN_A_STEP // len(images))
        columns, rows = (torch.randint(side, shape).numpy() for side in self.grid)
        cells = np.concatenate([each[y, x] for each, y, x in zip(features, rows, columns, strict=True)])
        found = self(torch.from_numpy(cells).to(device).float()).float().log_softmax(1)
        pixels = torch.from_numpy(labels[images[:, None], rows, columns].reshape(len(cells), 4, -1)).to(
            device
        )
        # Ignored pixels are counted in one more class, which is then dropped.
        pixels = pixels.long().clamp(max=self.classes)
        counts = found.new_zeros(len(cells), 4, self.classes + 1).scatter_add_(
            2, pixels, found.new_ones(pixels.shape)
        )
        shares = counts[..., :-1].mT / _LABELS**2
        predicted = found.exp() * shares.sum(1, keepdim=True)
        shared = (predicted * shares).sum((0, 2))
        soft_iou = (shared + 1) / ((predicted + shares).sum((0, 2)) - shared + 1)
        return -(found * shares).sum() / shares.sum().clamp(min=1) + _IOU_SHARE * (1 - soft_iou.mean())

    def infer(self, features: Sequence[NDArray[np.float16]], sizes: Sequence[Size], _: int) -> Iterator[Mask]:
        for each, size in zip(features, sizes, strict=True):
            cells = torch.tensor(each, device=self.class_scores.weight.device).float().flatten(0, 1)
            chances = self(cells).softmax(1).flatten(1).T.unflatten(1, self.grid[::-1])
            yield best_classes(F.pixel_shuffle(chances, 2), size)
