"""Histogram equalisation: by tiles as in MATLAB's `adapthisteq`, or of dark and bright levels apart."""

from collections.abc import Callable

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from uiebench.images import Image, level_counts
from uiebench_enhancers.operations.histograms import LEVELS, apply_tables


def adaptive_equalise(
    plane: NDArray[np.uint8], tiles: int = 8, clip_limit: float = 0.01, rayleigh: float | None = None
) -> NDArray[np.uint8]:
    """CLAHE of an 8-bit plane, towards a flat histogram or a Rayleigh one of scale `rayleigh` (MATLAB: 0.4).

    Unlike OpenCV's, the clip limit is a fraction of a tile, and the plane is padded all round to even tiles.
    """
    height, width = plane.shape
    tile_height, tile_width = (2 * -(-length // (2 * tiles)) for length in plane.shape)
    extra_rows, extra_columns = tile_height * tiles - height, tile_width * tiles - width
    top, left = extra_rows // 2, extra_columns // 2
    padded = cv2.copyMakeBorder(plane, top, extra_rows - top, left, extra_columns - left, cv2.BORDER_REFLECT)

    area = tile_height * tile_width
    least = -(-area // 256)
    counts = np.zeros((tiles, tiles, 256), np.int64)
    _count_tiles(np.asarray(padded, np.uint8), least + int(clip_limit * (area - least) + 0.5), counts)
    share = counts.cumsum(axis=2) / area
    if rayleigh is not None:
        spread = 2 * rayleigh**2
        share = np.sqrt(-spread * np.log(np.maximum(1 + np.expm1(-1 / spread) * share, 1e-16)))
    tables = np.floor(255 * np.minimum(share, 1) + 0.5).astype(np.float32)

    # Repeating the outer tables gives every pixel four neighbours.
    tables = np.pad(tables, ((1, 1), (1, 1), (0, 0)), mode="edge")
    rows = np.divmod(np.arange(height) + top + tile_height // 2, tile_height)
    columns = np.divmod(np.arange(width) + left + tile_width // 2, tile_width)
    equalised = np.ascontiguousarray(plane).copy()
    _interpolate(equalised, tables, rows[0], rows[1] / tile_height, columns[0], columns[1] / tile_width)
    return equalised


@njit(cache=True, nogil=True)
def _count_tiles(padded: NDArray[np.uint8], limit: int, counts: NDArray[np.int64]) -> None:
    height, width = padded.shape[0] // len(counts), padded.shape[1] // len(counts)
    for row in range(len(counts)):
        for column in range(len(counts)):
            tile = counts[row, column]
            for y in range(row * height, (row + 1) * height):
                for level in padded[y, column * width : (column + 1) * width]:
                    tile[level] += 1
            _clip(tile, limit)


@njit(cache=True, nogil=True)
def _clip(counts: NDArray[np.int64], limit: int) -> None:
    """Cuts a histogram at `limit` and deals out the excess: evenly, then the rest at regular steps."""
    excess = 0
    for count in counts:
        excess += max(count - limit, 0)
    share = excess // 256
    for level in range(256):
        kept = min(counts[level], limit)
        counts[level] = min(kept + share, limit)
        excess -= counts[level] - kept
    start = 0
    while excess > 0:
        for level in range(start, 256, max(256 // excess, 1)):
            if counts[level] < limit and excess > 0:
                counts[level] += 1
                excess -= 1
        start = (start + 1) % 256


@njit(cache=True, nogil=True)
def _interpolate(
    plane: NDArray[np.uint8],
    tables: NDArray[np.float32],
    rows: NDArray[np.int64],
    downs: NDArray[np.float64],
    columns: NDArray[np.int64],
    rights: NDArray[np.float64],
) -> None:
    for y in range(plane.shape[0]):
        upper, lower, down = tables[rows[y]], tables[rows[y] + 1], downs[y]
        for x in range(plane.shape[1]):
            level, column, right = plane[y, x], columns[x], rights[x]
            above = upper[column, level] * (1 - right) + upper[column + 1, level] * right
            below = lower[column, level] * (1 - right) + lower[column + 1, level] * right
            plane[y, x] = int(above * (1 - down) + below * down + 0.5)


def split_equalise(image: Image, find_split: Callable[[NDArray[np.int64]], int]) -> Image:
    """In each channel, spreads the levels up to the split evenly below it, and the others evenly above."""
    tables = []
    for counts in (level_counts(image, channel) for channel in range(3)):
        if np.count_nonzero(counts) == 1:
            tables.append(LEVELS)
            continue
        split, cumulative = find_split(counts), counts.cumsum()
        tables.append(np.interp(cumulative, [0, cumulative[split], cumulative[-1]], [0, split, 255]))
    return apply_tables(image, tables)


def iterated_split(counts: NDArray[np.int64]) -> int:
    """Ridler and Calvard's threshold, which settles halfway between the means of the two parts."""
    pixels, totals = counts.cumsum(), (counts * LEVELS).cumsum()
    split = int(totals[-1] / pixels[-1])
    # It moves one way only, so it has settled within as many rounds as there are levels.
    for _ in LEVELS:
        dark, bright = (
            totals[split] / pixels[split],
            (totals[-1] - totals[split]) / (pixels[-1] - pixels[split]),
        )
        previous, split = split, int((dark + bright) / 2)
        if split == previous:
            break
    return split


def entropy_split(counts: NDArray[np.int64]) -> int:
    """Kapur's threshold, at which the entropies of the two parts have the largest sum."""
    levels = np.flatnonzero(counts)
    used = counts[levels]
    pixels, logs = used.cumsum(), (used * np.log(used)).cumsum()
    dark, bright = pixels[:-1], pixels[-1] - pixels[:-1]
    entropies = np.log(dark) - logs[:-1] / dark + np.log(bright) - (logs[-1] - logs[:-1]) / bright
    return int(levels[entropies.argmax()])
