"""A mask as outlines, which leave the picture beneath them visible."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from uiebench.data import IGNORE
from uiebench.images import read_image, resize_mask

SIDE = 560
"""Outlines have whole coordinates in a square of this side, which is stretched over the picture."""
_SMALLEST = 20
"""The area of a speck."""


def outlines(file: Path) -> Iterator[tuple[int, NDArray[np.int32]]]:
    """Each region's class, and its corners."""
    mask = resize_mask(read_image(file)[..., 0], (SIDE, SIDE))
    for value in np.setdiff1d(mask, [0, IGNORE]).tolist():
        # Drawn a little inside, so that both classes show where two meet.
        region = cv2.erode((mask == value).astype(np.uint8), np.ones((3, 3), np.uint8))
        for contour in cv2.findContours(region, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            if cv2.contourArea(contour) >= _SMALLEST:
                yield value - 1, np.asarray(cv2.approxPolyDP(contour, 1.5, closed=True)[:, 0], np.int32)
