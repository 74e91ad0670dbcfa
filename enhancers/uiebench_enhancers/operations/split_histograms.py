"""Equalisation of the dark and the bright part of a histogram apart, and two ways to find the split."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from uiebench.images import Image, level_counts
from uiebench_enhancers.operations.histograms import LEVELS, apply_tables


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
