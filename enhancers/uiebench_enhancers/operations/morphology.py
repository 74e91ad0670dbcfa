"""Grey-level hole filling and the median filter."""

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

_BUCKETS = 65536
_UNSEEN, _END = -2, -1


def fill_holes(plane: NDArray[np.float32]) -> NDArray[np.float32]:
    """Raises each basin of a non-negative plane to the level at which it drains off the edge, 8-connected.

    This is MATLAB's `imfill`, to within 1/65,535 of the plane's maximum, and linear in the pixels.
    """
    # The flood starts from a frame of zeros, and a second frame stops it.
    filled = np.pad(plane, 2)
    links = np.pad(np.full(np.add(plane.shape, 2), _UNSEEN, np.int32), 1, constant_values=_END)
    scale = (_BUCKETS - 1) / max(float(plane.max()), 1e-30)
    _flood(filled.reshape(-1), filled.shape[1], scale, links.reshape(-1), np.full(_BUCKETS, _END, np.int32))
    return filled[2:-2, 2:-2].copy()


@njit(cache=True, nogil=True)
def _flood(
    levels: NDArray[np.float32], width: int, scale: float, links: NDArray[np.int32], heads: NDArray[np.int32]
) -> None:
    """Visits pixels from the lowest up. Those waiting are in one linked list for each bucket of levels."""
    heads[0], links[width + 1] = width + 1, _END
    for bucket in range(len(heads)):
        while heads[bucket] != _END:
            pixel = heads[bucket]
            heads[bucket], level = links[pixel], levels[pixel]
            for step in (-width - 1, width - 1, -width + 1, width + 1, -width, width, -1, 1):
                neighbour = np.uint32(pixel + step)
                if links[neighbour] == _UNSEEN:
                    levels[neighbour] = max(levels[neighbour], level)
                    waiting = np.uint32(levels[neighbour] * scale)
                    links[neighbour], heads[waiting] = heads[waiting], neighbour


def local_median(ranks: NDArray[np.uint16], window: int) -> NDArray[np.uint16]:
    """The median of each square of small integers, with a symmetric border. OpenCV's stops at 8 bits."""
    before, after = (window - 1) // 2, window // 2
    padded = cv2.copyMakeBorder(ranks, before, after, before, after, cv2.BORDER_REFLECT)
    medians = np.empty(ranks.shape, np.uint16)
    _slide_histogram(np.asarray(padded, np.uint16), np.empty(int(ranks.max()) + 1, np.int32), medians)
    return medians


@njit(cache=True, nogil=True)
def _slide_histogram(
    padded: NDArray[np.uint16], counts: NDArray[np.int32], medians: NDArray[np.uint16]
) -> None:
    """Huang's algorithm, down each column: keeps the window's histogram and how much is below the median."""
    window = len(padded) - len(medians) + 1
    half = window * window // 2
    for x in range(medians.shape[1]):
        counts[:] = 0
        median = below = 0
        for y in range(len(padded)):
            for rank in padded[y, x : x + window]:
                counts[rank] += 1
                below += rank < median
            top = y - window + 1
            if top < 0:
                continue
            while below > half:
                median -= 1
                below -= counts[median]
            while below + counts[median] <= half:
                below += counts[median]
                median += 1
            medians[top, x] = median
            for rank in padded[top, x : x + window]:
                counts[rank] -= 1
                below -= rank < median
