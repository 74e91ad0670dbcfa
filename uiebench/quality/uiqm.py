"""UIQM (Panetta, Gao and Agaian 2016), in the forms that papers report. None is the published formula."""

import math
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from uiebench.images import Image
from uiebench.quality.bicubic import enlarge
from uiebench.quality.kernel import kernel
from uiebench.quality.planes import Plane, pad, split

Floats = NDArray[np.float64]

# What R - G and (R + G)/2 - B can be, in the order of their histograms' bins.
_OPPONENT_LEVELS = np.arange(-510, 511) * np.array([[1.0], [0.5]])
# The sum of the two Sobel kernels, halved, which sees one diagonal only.
_DIAGONAL = np.array([[0, 1, 1], [-1, 0, 1], [-1, -1, 0]], np.float32)


class Terms(NamedTuple):
    uicm: float
    uism: float
    uiconm: float


def uiqm(image: Image, *, variant: Literal["funie", "matlab", "matlab-fixed"] = "funie") -> float:
    """A weighted sum of colourfulness, sharpness and contrast.

    `funie` is the form that FUnIE-GAN made usual in Python; it is NaN below 10x10 pixels.
    `matlab` is the MATLAB form that circulates, which takes the mean of R - G for colourfulness by mistake.
    `matlab-fixed` is that form with the real colourfulness.
    """
    terms = funie_terms(image) if variant == "funie" else matlab_terms(image, fixed=variant == "matlab-fixed")
    score = 0.0282 * terms.uicm + 0.2953 * terms.uism + 3.5753 * terms.uiconm
    return float(score) if math.isfinite(score) else math.nan


def funie_terms(image: Image) -> Terms:
    side = 10
    if min(image.shape[:2]) < side:
        return Terms(math.nan, math.nan, math.nan)
    planes = split(image)
    pixels = planes[0].size

    counts = _opponent_counts(*planes)
    low_cut, high_cut = math.ceil(0.1 * pixels), math.floor(0.1 * pixels)
    # This form sums one value fewer than it divides by, and takes the variance of all pixels.
    means = _means(_between(counts, low_cut + 1, pixels - high_cut), pixels - low_cut - high_cut)
    uicm = _uicm(means, _variances(counts, means, pixels))

    uism = 0.0
    for weight, plane in zip((0.299, 0.587, 0.144), planes, strict=True):  # Luma would have 0.114.
        bands = [np.full((len(plane) // side, plane.shape[1]), start, np.float32) for start in (np.inf, 0)]
        _edge_extremes(pad(plane, 1, 1), side, *(each.view(np.int32) for each in bands))
        low, high = _across_columns(bands[0], bands[1], side)
        # The logarithm of a ratio of squares supplies EME's factor of 2.
        uism += weight * _log_ratio_sum(low, high) / low.size

    uiconm = _michelson_entropy(*_block_extremes(image, side))
    return Terms(uicm, uism, uiconm)


def matlab_terms(image: Image, *, fixed: bool) -> Terms:
    side = 5
    planes = split(image)
    height, width = image.shape[:2]
    pixels = height * width

    first, last = math.floor(0.1 * pixels + 1.5), math.floor(0.9 * pixels + 0.5)
    kept = _between(_opponent_counts(*planes), first - 1, last)
    means = _means(kept, 0.8 * pixels)
    uicm = _uicm(means, _variances(kept, means, 0.8 * pixels)) if fixed else means[0]

    def fitted(plane: NDArray[np.number]) -> NDArray[np.number]:
        if height % side == width % side == 0:
            return plane
        return enlarge(plane, (height // side + 1) * side, (width // side + 1) * side)

    uism = uiconm = 0.0
    for weight, plane in zip((0.299, 0.587, 0.114), planes, strict=True):
        edges = fitted(np.abs(cv2.filter2D(plane, cv2.CV_16S, _DIAGONAL, borderType=cv2.BORDER_REPLICATE)))
        visited = edges[: height + side - 1, : width + side - 1]
        uism += weight * 2 * side**2 / pixels * _log_ratio_sum(*_block_extremes(visited, side))
        uiconm += _michelson_entropy(*_block_extremes(fitted(plane), side))
    return Terms(uicm, uism, uiconm)


def _uicm(means: Floats, variances: Floats) -> float:
    return -0.0268 * math.hypot(*means) + 0.1586 * math.sqrt(variances.sum())


def _opponent_counts(red: Plane, green: Plane, blue: Plane) -> NDArray[np.int64]:
    """Histograms of the two opponent channels, which make trimming possible without a sort."""
    # Neighbours often share a bin, and would wait for each other in a single histogram.
    counts = np.zeros((2, *_OPPONENT_LEVELS.shape), np.int64)
    _count_opponents(red.ravel(), green.ravel(), blue.ravel(), counts)
    return counts.sum(axis=0)


def _between(counts: NDArray[np.int64], start: int, stop: int) -> NDArray[np.int64]:
    """The histograms of `sorted(values)[start:stop]`."""
    return np.diff(counts.cumsum(axis=1).clip(start, stop), prepend=start)


def _means(counts: NDArray[np.int64], divisor: float) -> Floats:
    return (counts * _OPPONENT_LEVELS).sum(axis=1) / divisor


def _variances(counts: NDArray[np.int64], means: Floats, divisor: float) -> Floats:
    return (counts * (_OPPONENT_LEVELS - means[:, None]) ** 2).sum(axis=1) / divisor


def _block_extremes(pixels: NDArray[np.number], side: int) -> tuple[Floats, Floats]:
    """The minimum and the maximum of every whole block, over all channels."""
    bands = pixels[: len(pixels) // side * side].reshape(len(pixels) // side, side, -1)
    return _across_columns(bands.min(axis=1), bands.max(axis=1), side * pixels[0, 0].size)


def _across_columns(low: NDArray[Any], high: NDArray[Any], width: int) -> tuple[Floats, Floats]:
    """From the extremes of each band's columns to those of its blocks."""
    window, firsts = np.ones((1, width), np.uint8), slice(0, low.shape[1] - width + 1, width)
    least, most = cv2.erode(low, window, anchor=(0, 0)), cv2.dilate(high, window, anchor=(0, 0))
    return least[:, firsts].astype(float), most[:, firsts].astype(float)


def _log_ratio_sum(low: Floats, high: Floats) -> float:
    """|Σ ln(high / low)| over the blocks that hold no zero at either end."""
    usable = (low != 0) & (high != 0)
    return _log_sum(high[usable] / low[usable], 1.0)


def _michelson_entropy(low: Floats, high: Floats) -> float:
    """|mean r ln r| of the blocks' Michelson contrasts r. Flat blocks count as 0."""
    varied = high != low
    with np.errstate(divide="ignore"):
        contrasts = (high - low)[varied] / (high + low)[varied]
    return _log_sum(contrasts, contrasts) / low.size


def _log_sum(values: Floats, weights: Floats | float) -> float:
    """|Σ weight · ln value|. Bicubic overshoot makes some values negative and their logarithms complex."""
    with np.errstate(invalid="ignore"):
        return math.hypot(np.sum(weights * np.log(np.abs(values))), math.pi * np.sum(weights * (values < 0)))


@kernel
def _count_opponents(red: Plane, green: Plane, blue: Plane, counts: NDArray[np.int64]) -> None:
    for i in range(red.size):
        r, g, b = np.int64(red[i]), np.int64(green[i]), np.int64(blue[i])
        counts[i & 1, 0, np.uint64(510 + r - g)] += 1
        counts[i & 1, 1, np.uint64(510 + r + g - 2 * b)] += 1


@kernel
def _edge_extremes(padded: Plane, side: int, low: NDArray[np.int32], high: NDArray[np.int32]) -> None:
    """Of (Sobel magnitude · level)² in each column of each band. Its ratios need no root and no scaling."""
    for y in range(len(low) * side):
        above, row, below = padded[y], padded[y + 1], padded[y + 2]
        least, most = low[y // side], high[y // side]
        for x in range(least.size):
            falling = np.int16(below[x + 2]) - np.int16(above[x])
            rising = np.int16(above[x + 2]) - np.int16(below[x])
            across = np.float32(np.int16(falling + rising + 2 * (np.int16(row[x + 2]) - np.int16(row[x]))))
            down = np.float32(
                np.int16(falling - rising + 2 * (np.int16(below[x + 1]) - np.int16(above[x + 1])))
            )
            level = np.float32(row[x + 1])
            edge = (across * across + down * down) * (level * level)
            # Floats from 0 up are in the same order as their bits, and integers compare faster.
            bits = np.float32(edge).view(np.int32)
            least[x], most[x] = min(least[x], bits), max(most[x], bits)
