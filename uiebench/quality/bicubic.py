"""Enlargement as MATLAB does it. OpenCV's cubic has another kernel, and Pillow's other borders."""

import numpy as np
from numpy.typing import NDArray

from uiebench.images import cubic_taps
from uiebench.quality.kernel import kernel


def enlarge(plane: NDArray[np.number], height: int, width: int) -> NDArray[np.float64]:
    """Keys' cubic with a = -0.5 and mirrored borders. Overshoot is kept."""
    enlarged = np.empty((height, width))
    rows, columns = cubic_taps(plane.shape[0], height), cubic_taps(plane.shape[1], width)
    _interpolate(plane.astype(np.int16), *rows, *columns, np.empty(plane.shape[1]), enlarged)
    return enlarged


@kernel
def _interpolate(
    plane: NDArray[np.int16],
    rows: NDArray[np.uint32],
    row_weights: NDArray[np.float64],
    columns: NDArray[np.uint32],
    column_weights: NDArray[np.float64],
    line: NDArray[np.float64],
    enlarged: NDArray[np.float64],
) -> None:
    for y in range(enlarged.shape[0]):
        for x in range(line.size):
            line[x] = 0
        for k in range(4):
            source, weight = plane[rows[y, k]], row_weights[y, k]
            for x in range(line.size):
                line[x] += weight * source[x]
        for x in range(enlarged.shape[1]):
            value = 0.0
            for k in range(4):
                value += column_weights[x, k] * line[columns[x, k]]
            enlarged[y, x] = value
