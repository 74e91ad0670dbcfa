"""The two other ways in which papers score SUIM. Neither can be compared with `miou` or `dice`."""

from typing import TypeAlias

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from uiebench.evaluation.semantic.confusion import Terms, overlap_terms
from uiebench.images import Mask, resize_mask

Region: TypeAlias = NDArray[np.bool_]

_AUTHORS_CLASSES = (1, 3, 4, 5, 6)  # divers, wrecks, robots, reefs, fish
_AUTHORS_SIZE = (320, 240)
_TOLERANCE = 4  # pixels: 0.8% of that diagonal, rounded up
_DISC = (np.hypot(*np.ogrid[-_TOLERANCE : _TOLERANCE + 1, -_TOLERANCE : _TOLERANCE + 1]) <= _TOLERANCE).view(
    np.uint8
)
_DTIUIE_SIZE = (256, 256)


def authors_terms(truth: Mask, predicted: Mask, class_count: int) -> dict[str, Terms]:
    """Islam et al. (IROS 2020): IoU and boundary F of five classes, over the images that hold each."""
    iou, boundary = np.zeros((2, 3, class_count))
    for index in _AUTHORS_CLASSES:
        region = truth == index
        if region.any() and (labelled := _shrunk(region)).any():
            found = _shrunk(predicted == index)
            iou[:, index] = np.count_nonzero(labelled & found) / np.count_nonzero(labelled | found), 1, 1
            boundary[:, index] = _boundary_f(_outline(labelled), _outline(found)), 1, 1
    return {"suim_iou": iou, "suim_f": boundary}


def dtiuie_terms(truth: Mask, predicted: Mask, class_count: int) -> dict[str, Terms]:
    """The DTI-UIE paper: pooled IoU, and per-image Dice without class 0, which is 1 for an absent class."""
    iou, (shared, both, _) = overlap_terms(
        resize_mask(truth, _DTIUIE_SIZE), resize_mask(predicted, _DTIUIE_SIZE), class_count
    )
    dice = np.ones((3, class_count))
    np.divide(shared, both, out=dice[0], where=both > 0)
    dice[:, 0] = 0
    return {"dtiuie_miou": iou, "dtiuie_dice": dice}


def _shrunk(region: Region) -> Region:
    grey = PIL.Image.fromarray(region.view(np.uint8) * 255)
    return np.asarray(grey.resize(_AUTHORS_SIZE, PIL.Image.Resampling.BICUBIC)) > 127


def _outline(region: Region) -> Region:
    """Pixels whose 2 x 2 block, to the right and below, is neither all inside nor all outside."""
    block = np.ones((2, 2), np.uint8)
    return cv2.morphologyEx(region.view(np.uint8), cv2.MORPH_GRADIENT, block, anchor=(0, 0)) > 0


def _boundary_f(first: Region, second: Region) -> float:
    if not (first.any() and second.any()):
        return float(first.any() == second.any())
    precision, recall = (
        float(cv2.dilate(other.view(np.uint8), _DISC)[outline].mean())
        for outline, other in ((first, second), (second, first))
    )
    return 2 * precision * recall / (precision + recall) if precision else 0.0
