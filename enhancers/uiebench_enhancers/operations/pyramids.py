"""Multi-scale blending, as the public underwater fusion codes do it.

Their pyramids drop every other pixel without smoothing first, and enlarge as MATLAB's `imresize` does.
"""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any, TypeAlias

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from uiebench.images import cubic_taps

Floats: TypeAlias = NDArray[np.float32]

_BINOMIAL = np.array([1, 4, 6, 4, 1]) / 16


def binomial_blur(values: Floats) -> Floats:
    """The 5x5 binomial blur, with the border repeated."""
    return np.asarray(cv2.sepFilter2D(values, -1, _BINOMIAL, _BINOMIAL, borderType=cv2.BORDER_REPLICATE))


def blend(images: Sequence[NDArray[np.generic]], weights: Sequence[Floats], levels: int = 5) -> Floats:
    """Mixes the Laplacian pyramids of two or more images by blurred pyramids of their weights.

    Images are height x width x channels. Weights are positive planes, and are normalised here.
    """
    total = sum(weights[1:], weights[0])
    # Normalised weights sum to one at every level, so only the differences from one image need pyramids.
    changes = (
        _weigh(np.subtract(image, images[0], dtype=np.float32, order="C"), weight / total, levels)
        for image, weight in zip(images[1:], weights[1:], strict=True)
    )
    blended: Any = reduce(operator.iadd, changes)
    blended += images[0]
    return blended


def _weigh(values: Floats, weight: Floats, levels: int) -> Floats:
    """Collapses the Laplacian pyramid of `values`, each level times its weight. Overwrites `values`."""
    if levels > 1:
        coarse = values[::2, ::2].copy()
        _add_enlarged(values, coarse, -1)
    smooth = binomial_blur(weight)
    for channel in range(values.shape[2]):
        values[..., channel] *= smooth
    if levels > 1:
        _add_enlarged(values, _weigh(coarse, weight[::2, ::2], levels - 1), 1)
    return values


def _add_enlarged(target: Floats, values: Floats, sign: int) -> None:
    """Adds a bicubic enlargement. OpenCV's has a sharper kernel and another border."""
    height, width, channels = values.shape
    columns, across = _taps_by_row(width, target.shape[1])
    columns = (columns[..., None] * channels + np.arange(channels)).reshape(4, -1).astype(np.uint32)
    wide = np.empty((height, columns.shape[1]), np.float32)
    _mix_columns(values.reshape(height, -1), columns, across.repeat(channels, 1), wide)
    rows, down = _taps_by_row(height, len(target))
    _add_rows(wide, rows, sign * down, target.reshape(len(target), -1))


def _taps_by_row(length: int, new_length: int) -> tuple[NDArray[np.int64], Floats]:
    """With a row for each of the four taps."""
    taps, weights = cubic_taps(length, new_length)
    return taps.T.astype(np.int64, order="C"), weights.T.astype(np.float32, order="C")


@njit(cache=True, nogil=True)
def _mix_columns(values: Floats, taps: NDArray[np.uint32], weights: Floats, mixed: Floats) -> None:
    for y in range(mixed.shape[0]):
        for x in range(mixed.shape[1]):
            total = np.float32(0)
            for tap in range(4):
                total += weights[tap, x] * values[y, taps[tap, x]]
            mixed[y, x] = total


@njit(cache=True, nogil=True)
def _add_rows(values: Floats, taps: NDArray[np.int64], weights: Floats, mixed: Floats) -> None:
    for y in range(mixed.shape[0]):
        a, b, c, d = values[taps[0, y]], values[taps[1, y]], values[taps[2, y]], values[taps[3, y]]
        of_a, of_b, of_c, of_d = weights[0, y], weights[1, y], weights[2, y], weights[3, y]
        for x in range(mixed.shape[1]):
            mixed[y, x] += of_a * a[x] + of_b * b[x] + of_c * c[x] + of_d * d[x]
