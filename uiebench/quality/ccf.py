"""CCF (Wang et al. 2018), as the authors' MATLAB program computes it."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uiebench.images import Image
from uiebench.quality.canny import SIDE, has_edges
from uiebench.quality.fog import fog_density
from uiebench.quality.kernel import kernel
from uiebench.quality.planes import Plane, split, to_grey

_LOG = np.log(np.arange(256) + 0.00001)


class Terms(NamedTuple):
    colourfulness: float
    contrast: float
    fog: float


def ccf(image: Image, *, variant: Literal["authors"] = "authors") -> float:
    """A weighted sum of colourfulness, contrast and the absence of fog.

    It is NaN below 64x64 pixels and for pure black. The fog model is for research use only.
    """
    if min(image.shape[:2]) < SIDE:
        return math.nan
    colourfulness, contrast, fog = terms(image)
    return 0.17593 * colourfulness + 0.61759 * contrast + 0.33988 * (10 - fog)


def terms(image: Image) -> Terms:
    planes = split(image)
    grey = to_grey(*planes)
    return Terms(_colourfulness(*planes), _contrast(grey), fog_density(*planes, grey))


def _colourfulness(red: Plane, green: Plane, blue: Plane) -> float:
    """From the variance of the columns' variances, which is what MATLAB's `var(var(x))` gives."""
    height, width = red.shape
    sums, squares = np.zeros((2, 2, width))
    _sum_log_opponents(red, green, blue, sums, squares)
    variances = (squares - sums**2 / height) / (height - 1)
    return 1000 / 85.59 * math.sqrt(variances.var(axis=1, ddof=1).sum())


def _contrast(grey: Plane) -> float:
    """The mean standard deviation of the whole blocks, in which those without edges count as 0."""
    rows, columns = grey.shape[0] // SIDE, grey.shape[1] // SIDE
    grid = grey[: rows * SIDE, : columns * SIDE].reshape(rows, SIDE, columns, SIDE).swapaxes(1, 2)
    blocks = np.ascontiguousarray(grid).reshape(-1, SIDE, SIDE)
    return _deviation_sum(blocks.reshape(len(blocks), -1), has_edges(blocks)) / len(blocks)


@kernel
def _sum_log_opponents(
    red: Plane, green: Plane, blue: Plane, sums: NDArray[np.float64], squares: NDArray[np.float64]
) -> None:
    for y in range(red.shape[0]):
        for x in range(red.shape[1]):
            r, g, b = _LOG[red[y, x]], _LOG[green[y, x]], _LOG[blue[y, x]]
            alpha, beta = r - g, (r + g) / 2 - b
            sums[0, x] += alpha
            sums[1, x] += beta
            squares[0, x] += alpha * alpha
            squares[1, x] += beta * beta


@kernel
def _deviation_sum(blocks: NDArray[np.uint8], chosen: NDArray[np.bool_]) -> float:
    total = 0.0
    count, size = blocks.shape
    for block in range(count):
        if chosen[block]:
            levels = squares = np.int64(0)
            for i in range(size):
                level = np.int64(blocks[block, i])
                levels += level
                squares += level * level
            total += math.sqrt(size * squares - levels * levels) / size
    return total
