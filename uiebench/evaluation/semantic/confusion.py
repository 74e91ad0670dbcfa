"""One image's share of the semantic scores.

Every semantic metric is a mean over classes of one sum over images divided by another. An image's terms are
3 x classes: what it adds to the numerator, to the denominator, and to the labels that make a class count.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from uiebench.images import Mask, runs_of

Terms: TypeAlias = NDArray[np.float64]


def overlap_terms(truth: Mask, predicted: Mask, class_count: int) -> tuple[Terms, Terms]:
    """The terms of pooled IoU and of pooled Dice."""
    codes, lengths = runs_of((truth.astype(np.uint16) << 8) | predicted)
    pairs = np.bincount(codes, lengths, minlength=class_count << 8)
    # Ignored pixels fall in row 255, beyond every class.
    confusion = pairs[: class_count << 8].reshape(class_count, 256)[:, :class_count]
    shared, labelled = confusion.diagonal(), confusion.sum(axis=1)
    both = labelled + confusion.sum(axis=0)
    return (
        np.array([shared, both - shared, labelled], np.float64),
        np.array([2 * shared, both, labelled], np.float64),
    )
