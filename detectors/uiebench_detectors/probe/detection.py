"""A head that predicts a box from each quarter of a cell, as FCOS does (Tian et al., 2019).

A class's score learns the overlap of that box with its object (Li et al., 2020), so good boxes rank first.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn
from torchvision.ops import batched_nms, box_iou, generalized_box_iou_loss

from uiebench.data import Detections
from uiebench.images import Size
from uiebench.plugins import TrainSplit
from uiebench.training.batch_order import Draw
from uiebench_detectors.objects import Target, Targets
from uiebench_detectors.outputs import detections
from uiebench_detectors.probe.encoder import Layout

_POINTS_FOR_AN_OBJECT = 9
_DROPPED = 0.15
"""Of the features, at each step. With a few hundred images the head would learn them by heart."""
_CANDIDATES_FOR_AN_OBJECT = 10
_SAME_OBJECT = 0.5
_AGREEING = 0.6


class DetectionHead(nn.Module):
    """Boxes are measured in points, the centres of the quarters."""

    points: Tensor

    def __init__(self, layout: Layout, classes: int, channels: int) -> None:
        super().__init__()
        self.size = 2 * layout.grid[0], 2 * layout.grid[1]
        self.narrow = nn.Conv2d(sum(layout.widths), channels, 1, bias=False)
        self.norm = nn.BatchNorm2d(channels)
        self.context = nn.Sequential(_spreading(channels, 3), _spreading(channels, 5))
        self.class_scores, self.sides = nn.Conv2d(channels, 4 * classes, 1), nn.Conv2d(channels, 4 * 4, 1)
        nn.init.constant_(self.class_scores.bias, -4)  # type: ignore[arg-type]  # Nearly every point is background.
        rows, columns = torch.meshgrid(*(torch.arange(side) + 0.5 for side in self.size[::-1]), indexing="ij")
        self.register_buffer("points", torch.stack([columns, rows], 2).flatten(0, 1), persistent=False)

    def forward(self, features: Sequence[NDArray[np.float16]]) -> tuple[Tensor, Tensor]:
        """Images x points x classes, and images x points x 4."""
        maps = torch.from_numpy(np.stack(features)).to(self.points.device).float().permute(0, 3, 1, 2)
        maps = F.gelu(self.norm(self.narrow(F.dropout2d(maps, _DROPPED, self.training))))
        for block in self.context:
            maps = maps + block(maps)
        scores, sides = (
            F.pixel_shuffle(last(maps), 2).flatten(2).mT.float() for last in (self.class_scores, self.sides)
        )
        reach = 3 * sides.clamp(max=6).exp()
        return scores, torch.cat([self.points - reach[..., :2], self.points + reach[..., 2:]], 2)

    def targets(self, train: TrainSplit) -> Callable[[Sequence[Draw]], object]:
        """Never mirrored, since a mirrored image has other features."""
        objects = Targets(train.records, self.size, with_masks=False)
        assigned = cache(lambda image: self._assigned(objects[Draw(image, False)]))
        return lambda batch: [assigned(draw.image) for draw in batch]

    def _assigned(self, target: Target) -> tuple[Tensor, Tensor, Tensor]:
        """The points nearest each object's centre, with that object's box and class."""
        boxes, labels = (torch.from_numpy(each).to(self.points.device) for each in target[:2])
        if not len(boxes):
            return labels, boxes, labels
        centres, halves = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]) / 2
        offsets = (self.points - centres[:, None]) / halves[:, None].clamp(min=0.51)
        distances = offsets.square().sum(2)
        nearest = distances.topk(min(_POINTS_FOR_AN_OBJECT, len(self.points)), largest=False).values[:, -1:]
        distances[(distances > nearest) | (offsets.abs().amax(2) > 1)] = torch.inf
        least, owners = distances.min(0)
        points = least.isfinite().nonzero()[:, 0]
        return points, boxes[owners[points]], labels[owners[points]]

    def loss(self, features: Sequence[NDArray[np.float16]], targets: Sequence[tuple[Tensor, ...]]) -> Tensor:
        scores, found = self(features)
        images = torch.cat([torch.full_like(points, image) for image, (points, _, _) in enumerate(targets)])
        points, boxes, labels = map(torch.cat, zip(*targets, strict=True))
        misses = generalized_box_iou_loss(found[images, points], boxes)
        wanted = torch.zeros_like(scores)
        wanted[images, points, labels] = (1 - misses.detach()).clamp(min=0)
        errors = F.binary_cross_entropy_with_logits(scores, wanted, reduction="none")
        return ((errors * (scores.sigmoid() - wanted).square()).sum() + 2 * misses.sum()) / max(
            1, len(points)
        )

    def infer(
        self, features: Sequence[NDArray[np.float16]], sizes: Sequence[Size], most_objects: int
    ) -> Iterator[Detections]:
        for each, size in zip(features, sizes, strict=True):
            (logits,), (found,) = self([each])
            scores, best = (
                logits.sigmoid().flatten().topk(min(_CANDIDATES_FOR_AN_OBJECT * most_objects, logits.numel()))
            )
            boxes, labels = found[best // logits.shape[1]], best % logits.shape[1]
            kept = batched_nms(boxes, scores, labels, _SAME_OBJECT)[:most_objects]
            # Each box that is kept becomes the mean of those that agree with it, the surer counting for more.
            votes = (
                (box_iou(boxes[kept], boxes) > _AGREEING) * (labels[kept, None] == labels) * scores.square()
            )
            votes[range(len(kept)), kept] += 1e-12
            yield detections(
                votes @ boxes / votes.sum(1, keepdim=True), labels[kept], scores[kept], None, self.size, size
            )


def _spreading(channels: int, side: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(channels, channels, side, padding=side // 2, groups=channels, bias=False),
        nn.Conv2d(channels, channels, 1, bias=False),
        nn.BatchNorm2d(channels),
        nn.GELU(),
    )
