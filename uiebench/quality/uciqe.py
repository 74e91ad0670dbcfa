"""UCIQE (Yang and Sowmya 2015), as the two programs in JOU-UIP/UCIQE compute it."""

import math
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from uiebench.images import Image, level_counts
from uiebench.quality.kernel import kernel
from uiebench.quality.lab import to_lab_d50
from uiebench.quality.planes import Plane, split

Variant = Literal["authors-matlab", "authors-python"]


class Terms(NamedTuple):
    chroma: float
    contrast: float
    saturation: float


def uciqe(image: Image, *, variant: Literal["authors-matlab", "authors-python"] = "authors-matlab") -> float:
    """A weighted sum of chroma spread, lightness contrast and saturation.

    Both forms leave the offset of 128 in a and b, so grey has chroma.
    `authors-matlab` uses D50 and gives a flat image full contrast: black scores above most photographs.
    `authors-python` uses D65 and measures contrast against the image's own range of lightness.
    """
    chroma, contrast, saturation = terms(image, variant)
    return 0.4680 * chroma + 0.2745 * contrast + 0.2576 * saturation


def terms(image: Image, variant: Variant) -> Terms:
    if variant == "authors-matlab":
        lightness, a, b = to_lab_d50(image)
        contrast = _absolute_contrast(level_counts(lightness))
    else:
        lightness, a, b = split(np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2Lab)))
        contrast = _relative_contrast(level_counts(lightness))
    spread, saturation = _chroma_statistics(lightness.ravel(), a.ravel(), b.ravel())
    return Terms(spread, contrast, saturation)


def _percentile_span(counts: NDArray[np.int64]) -> int:
    """The bins from the 1st percentile to the 99th."""
    shares = counts.cumsum() / counts.sum()
    return int(np.argmax(shares >= 0.99) - np.argmax(shares > 0.01))


def _absolute_contrast(counts: NDArray[np.int64]) -> float:
    return _percentile_span(counts) / 255 or 1.0


def _relative_contrast(counts: NDArray[np.int64]) -> float:
    levels = np.flatnonzero(counts)
    return _percentile_span(np.histogram(levels / 255, 65536, weights=counts[levels])[0]) / 65535


@kernel
def _chroma_statistics(lightness: Plane, a: Plane, b: Plane) -> tuple[float, float]:
    """sqrt(mean |1 - (mean C / C)²|) and mean C / sqrt(C² + L²). No sRGB colour has C = 0."""
    chroma = saturation = 0.0
    for i in range(a.size):
        squared = float(a[i]) ** 2 + float(b[i]) ** 2
        chroma += math.sqrt(squared)
        saturation += math.sqrt(squared / (squared + float(lightness[i]) ** 2))
    mean_squared = (chroma / a.size) ** 2
    spread = 0.0
    for i in range(a.size):
        spread += abs(1 - mean_squared / (float(a[i]) ** 2 + float(b[i]) ** 2))
    return math.sqrt(spread / a.size), saturation / a.size
