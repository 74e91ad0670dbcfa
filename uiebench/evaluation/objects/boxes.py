"""Boxes in COCO's form, and their overlaps."""

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco


def to_coco(boxes: NDArray[np.float64]) -> NDArray[np.float64]:
    """Left, top, width, height."""
    converted = boxes.astype(np.float64).reshape(-1, 4)
    # Rounding gives a file's own decimal width back, so that a 32 x 32 box stays both small and medium.
    converted[:, 2:] = (converted[:, 2:] - converted[:, :2]).round(10)
    return converted


def overlaps(
    found: NDArray[np.float64] | list[dict],
    labelled: NDArray[np.float64] | list[dict],
    crowd: NDArray[np.bool_],
) -> NDArray[np.float64]:
    """Found x labelled IoU of COCO boxes or masks; for a crowd, the share of the found one inside it."""
    if not (len(found) and len(labelled)):
        return np.zeros((len(found), len(labelled)))
    return np.ascontiguousarray(coco.iou(found, labelled, crowd.astype(np.uint8)))
