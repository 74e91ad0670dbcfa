"""Order statistics and the stretches built on them."""

from collections.abc import Sequence
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from uiebench.images import Image

LEVELS = np.arange(256.0)


def quantiles(counts: NDArray[np.int64], fractions: ArrayLike) -> NDArray[np.float64]:
    """Quantiles of the levels in a histogram, by MATLAB's midpoint rule (NumPy's `hazen`)."""
    cumulative = counts.cumsum()
    rank = np.clip(np.asarray(fractions) * cumulative[-1] - 0.5, 0, cumulative[-1] - 1)
    below, above = np.searchsorted(cumulative, [np.floor(rank), np.ceil(rank)], side="right")
    return below + (above - below) * (rank % 1)


def apply_tables(image: Image, tables: Sequence[NDArray[Any]] | NDArray[Any]) -> Image:
    """Maps each channel through its own 256 values, which are clipped to 0..255 and rounded half up."""
    levels = np.clip(np.stack(list(tables), axis=-1) + 0.5, 0, 255).astype(np.uint8)
    return np.asarray(cv2.LUT(image, levels[None]))


def stretch(values: NDArray[Any], low: float | None = None, high: float | None = None) -> NDArray[Any]:
    """Maps low..high, by default the whole range, to 0..1 and clips. An empty range gives zeros."""
    low, high = float(values.min() if low is None else low), float(values.max() if high is None else high)
    if high <= low:
        return np.zeros(values.shape, np.result_type(values, 0.0))
    stretched = values - low
    stretched /= high - low
    return np.clip(stretched, 0, 1, out=stretched)


def trimmed_range(values: NDArray[Any], fraction: float) -> tuple[float, float]:
    """The sorted values at `k` and `-k`, where k is that fraction of their number, rounded down."""
    count = int(values.size * fraction)
    ordered = values.flatten()
    # NumPy's vectorised selection takes one rank at a time.
    ordered.partition(count)
    low = float(ordered[count])
    ordered.partition(-max(count, 1))
    return low, float(ordered[-max(count, 1)])


def colours_at_largest(
    image: Image, values: NDArray[Any], count: int, ties: Literal["first", "last-by-column"] = "first"
) -> NDArray[np.uint8]:
    """The colours of the `count` pixels, and at least one, where a plane is largest.

    Among equal values it takes the first in row order, or those that end MATLAB's ascending sort.
    """
    count = max(count, 1)
    ordered = values.astype(np.promote_types(values.dtype, np.float32)).ravel()
    ordered.partition(-count)
    above, tied = np.flatnonzero(values > ordered[-count]), np.flatnonzero(values == ordered[-count])
    if ties == "last-by-column":
        tied = tied[np.argsort(tied % values.shape[1], kind="stable")[::-1]]
    return image.reshape(-1, 3)[np.concatenate([above, tied[: count - len(above)]])]
