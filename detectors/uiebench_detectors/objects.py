"""Labelled objects as a network is trained on them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco

from uiebench.data import Record, Rle
from uiebench.images import Size
from uiebench.training.batch_order import Draw

SMALLEST_SIDE = 0.01
"""In input pixels. Box regression divides by a box's sides."""


class Target(NamedTuple):
    """One image's objects, at the network's input size."""

    boxes: NDArray[np.float32]
    labels: NDArray[np.int64]
    masks: NDArray[np.uint8] | None

    def mirrored(self, width: int) -> "Target":
        boxes = self.boxes.copy()
        boxes[:, [0, 2]] = width - boxes[:, [2, 0]]
        return Target(boxes, self.labels, None if self.masks is None else self.masks[:, :, ::-1].copy())


class Targets:
    """A split's objects, clipped to the frame, without crowds."""

    def __init__(self, records: Sequence[Record], size: Size, with_masks: bool) -> None:
        self.records, self.size, self.with_masks = records, size, with_masks
        self._resized: dict[int, list[Rle]] = {}

    def __getitem__(self, draw: Draw) -> Target:
        record = self.records[draw.image]
        objects = record.objects
        assert objects is not None
        corner = np.tile(self.size, 2)
        boxes = (objects.boxes * corner / np.tile(record.size, 2)).clip(0, corner).astype(np.float32)
        kept = ~objects.crowd & (boxes[:, 2:] - boxes[:, :2] >= SMALLEST_SIDE).all(axis=1)
        masks = self._masks(draw.image)[kept] if self.with_masks else None
        target = Target(boxes[kept], objects.labels[kept].astype(np.int64), masks)
        return target.mirrored(self.size[0]) if draw.mirrored else target

    def _masks(self, image: int) -> NDArray[np.uint8]:
        """Drawn at full size once, and kept as run lengths at the input size."""
        if image not in self._resized:
            record = self.records[image]
            assert record.objects is not None
            masks = record.objects.masks(record.size, self.size)
            self._resized[image] = [coco.encode(np.asfortranarray(mask)) for mask in masks]
        decoded = [coco.decode(rle) for rle in self._resized[image]]
        return np.array(decoded, np.uint8).reshape(-1, *self.size[::-1])
