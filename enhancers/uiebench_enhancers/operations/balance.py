"""Colour balance by stretching each channel of an 8-bit image. A channel of one level is left as it is."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from uiebench.images import Image, level_counts
from uiebench_enhancers.operations.histograms import LEVELS, apply_tables, quantiles


def channel_statistics(image: Image) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The three means and the three standard deviations, in levels."""
    means, deviations = cv2.meanStdDev(image)
    return np.ravel(means), np.ravel(deviations)


def channel_quantiles(image: Image, fractions: ArrayLike) -> NDArray[np.float64]:
    """One row of three levels for each fraction."""
    return np.transpose([quantiles(level_counts(image, channel), fractions) for channel in range(3)])


def stretch_channels(image: Image, lows: NDArray[np.float64], highs: NDArray[np.float64]) -> Image:
    """Maps each channel's low..high to 0..255."""
    tables = [
        255 * (LEVELS - low) / (high - low) if high > low + 1e-3 else LEVELS
        for low, high in zip(lows, highs, strict=True)
    ]
    return apply_tables(image, tables)


def stretch_spread(image: Image, spread: float, *, within_range: bool = False) -> Image:
    """Stretches `spread` standard deviations either side of each mean, cut to 0..255 if `within_range`."""
    means, deviations = channel_statistics(image)
    limits = np.array([means - spread * deviations, means + spread * deviations])
    return stretch_channels(image, *(limits.clip(0, 255) if within_range else limits))
