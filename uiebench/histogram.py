"""Exact histograms of 8-bit levels."""

import cv2
import numpy as np
from numpy.typing import NDArray

# OpenCV returns its counts as float32, which is exact up to here.
_EXACT = 2**24


def level_counts(pixels: NDArray[np.uint8], channel: int = 0) -> NDArray[np.int64]:
    """How often each of the 256 levels occurs in a plane, or in one channel of an image."""
    rows, counts = max(1, _EXACT // pixels.shape[1]), np.zeros(256, np.int64)
    for top in range(0, len(pixels), rows):
        part = cv2.calcHist([pixels[top : top + rows]], [channel], None, [256], [0, 256])
        counts += part.ravel().astype(np.int64)
    return counts
