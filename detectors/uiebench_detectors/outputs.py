"""A network's outputs as predictions at the size of the original image."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco

from uiebench.data import Detections, Rle
from uiebench.images import Mask, Size

if TYPE_CHECKING:  # An ONNX file is evaluated without torch.
    from torch import Tensor


def best_classes(logits: Tensor | NDArray[np.float32], size: Size) -> Mask:
    """The argmax of C x height x width scores after bilinear resizing.

    One class at a time is several times faster than resizing them all, and needs no more memory for
    more classes.
    """
    scores = logits if isinstance(logits, np.ndarray) else logits.float().contiguous().cpu().numpy()
    planes = (cv2.resize(plane, size) for plane in scores)
    best, winners = next(planes), np.zeros(size[::-1], np.uint8)
    for index, plane in enumerate(planes, 1):
        # Indices only rise, so the latest class to take the lead is the largest.
        np.maximum(winners, (plane > best).view(np.uint8) * np.uint8(index), out=winners)
        np.maximum(best, plane, out=best)
    return winners


def detections(
    boxes: Tensor, labels: Tensor, scores: Tensor, masks: Tensor | None, seen: Size, size: Size
) -> Detections:
    """Objects found in an image stretched to `seen`. `masks` are probabilities on a grid over each box."""
    corner = np.tile(size, 2)
    scaled = (boxes.cpu().double().numpy() * corner / np.tile(seen, 2)).clip(0, corner)
    rles = None
    if masks is not None:
        grids = masks.float().contiguous().cpu().numpy()
        rles = tuple(pasted(grid, box, size) for grid, box in zip(grids, scaled, strict=True))
    return Detections(scaled, labels.cpu().long().numpy(), scores.cpu().double().numpy(), rles)


def pasted(
    grid: NDArray[np.float32], box: NDArray[np.float64], size: Size, extent: NDArray[np.float64] | None = None
) -> Rle:
    """The pixels of `box` whose centres have a probability over a half, touching no others.

    The grid covers the rectangle `extent`, which by default is the box.
    """
    extent = box if extent is None else extent
    width, height = size
    left, top, right, bottom = np.ceil(box - 0.5).astype(int)
    edges = np.empty(0, np.int64)
    if right > left and bottom > top:
        steps = np.divide(grid.shape[::-1], extent[2:] - extent[:2])
        origin = (np.add((left, top), 0.5) - extent[:2]) * steps - 0.5
        inside = cv2.warpAffine(
            grid,
            np.column_stack([np.diag(steps), origin]),
            (right - left, bottom - top),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        # Runs go down the columns. One that ends at the foot of the image may go on at the next top.
        columns, rows = np.nonzero(np.diff(inside.T > 0.5, prepend=False, append=False))
        places, repeats = np.unique((columns + left) * height + rows + top, return_counts=True)
        edges = places[(repeats == 1) & (places < width * height)]
    runs = np.diff(edges, prepend=0, append=width * height)
    return coco.frPyObjects({"size": [height, width], "counts": runs.tolist()}, height, width)
