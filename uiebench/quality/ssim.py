"""Structural similarity (Wang, Bovik, Sheikh and Simoncelli 2004)."""

import math

import numpy as np
from numpy.typing import NDArray

from uiebench.images import Image, check_same_size
from uiebench.quality.kernel import kernel
from uiebench.quality.planes import Plane, split

_SIDE = 7
_AREA = _SIDE**2
# The paper's two stabilisers, scaled to apply to a window's sums rather than to its means.
_C1 = (0.01 * 255) ** 2 * _AREA**2
_C2 = (0.03 * 255) ** 2 * _AREA * (_AREA - 1)


def ssim(image: Image, reference: Image) -> float:
    """Mean SSIM over the RGB channels and every 7x7 window inside the image, NaN if there is none.

    Windows are uniform and variances are sample variances, as in scikit-image by default.
    """
    check_same_size(image, reference)
    height, width = image.shape[:2]
    if min(height, width) < _SIDE:
        return math.nan
    channels = zip(split(image), split(reference), strict=True)
    total = sum(_similarity_sum(ours, clean, np.zeros((4, width), np.int32)) for ours, clean in channels)
    return total / (3 * (height - _SIDE + 1) * (width - _SIDE + 1))


@kernel
def _similarity_sum(first: Plane, second: Plane, columns: NDArray[np.int32]) -> float:
    """`columns` holds running sums of a, b, a² + b² and ab over the last seven rows."""
    height, width = first.shape
    total = 0.0
    for y in range(height):
        _add_row(first[y], second[y], 1, columns)
        if y < _SIDE - 1:
            continue
        for x in range(width - _SIDE + 1):
            sum_a = sum_b = squares = products = 0
            for k in range(_SIDE):
                sum_a += columns[0, x + k]
                sum_b += columns[1, x + k]
                squares += columns[2, x + k]
                products += columns[3, x + k]
            a, b = float(np.int32(sum_a)), float(np.int32(sum_b))
            covariance = _AREA * float(np.int32(products)) - a * b
            variances = _AREA * float(np.int32(squares)) - (a * a + b * b)
            total += (2 * a * b + _C1) * (2 * covariance + _C2) / ((a * a + b * b + _C1) * (variances + _C2))
        _add_row(first[y - _SIDE + 1], second[y - _SIDE + 1], -1, columns)
    return total


@kernel
def _add_row(first: Plane, second: Plane, sign: int, columns: NDArray[np.int32]) -> None:
    for x in range(first.size):
        a, b = np.int32(first[x]), np.int32(second[x])
        columns[0, x] += sign * a
        columns[1, x] += sign * b
        columns[2, x] += sign * (a * a + b * b)
        columns[3, x] += sign * a * b
