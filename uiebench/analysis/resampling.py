"""The draws of test images that every arm and seed share, and how far their spread can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uiebench.data import Record
from uiebench.evaluation.counts import ratio, weighted_sums

RESAMPLES = 1000


@dataclass(frozen=True)
class Sampling:
    """What a variance over resamples rests on."""

    units: int
    """Images, or groups of them."""
    freedom: float
    correction: float
    """Resampling understates a variance, the more so when a few groups hold most of the images."""


@dataclass(frozen=True, eq=False)
class Resamples:
    groups: NDArray[np.intp]
    """Each image's group, numbered from 0. An image with no group is one of its own."""
    weights: NDArray[np.int32]
    """How often each image is held: a row of ones for the test set itself, then a row for each resample."""
    _samplings: dict[bytes, Sampling] = field(default_factory=dict, init=False)

    def sampling(self, images: NDArray[Any] | slice = slice(None)) -> Sampling:
        """For a score that rests on these images."""
        held = np.arange(len(self.groups))[images]
        if (key := held.tobytes()) not in self._samplings:
            self._samplings[key] = self._sampling(held)
        return self._samplings[key]

    def _sampling(self, images: NDArray[np.intp]) -> Sampling:
        """For the worst case, in which all noise is by group: Satterthwaite's approximation, as in Bell and
        McCaffrey (2002), of the variance that these very draws would give."""
        _, firsts, sizes = np.unique(self.groups[images], return_index=True, return_counts=True)
        units = len(sizes)
        if units < 2 or np.ptp(sizes) == 0:
            return Sampling(units, units - 1, units / max(1, units - 1))
        held = self.weights[1:, images[firsts]] * sizes.astype(np.float32)
        held = held[held.any(axis=1)]
        shares = held / held.sum(axis=1, keepdims=True)
        shares -= shares.mean(axis=0)
        products = (shares.T @ shares if units < len(shares) else shares @ shares.T) / (len(shares) - 1)
        expected, true = float(np.trace(products)), float(np.square(sizes / sizes.sum()).sum())
        # A large group is in the spread only as one draw, whatever its share of the score.
        return Sampling(
            units, max(1, min(expected**2 / np.square(products).sum(), 1 / true - 1)), true / expected
        )

    def means(self, values: NDArray[np.float64], images: NDArray[np.bool_]) -> NDArray[np.float64]:
        """For each row of `weights`, the mean of each column of images x columns, over these images."""
        sums = weighted_sums(self.weights, np.column_stack([images, np.where(images[:, None], values, 0)]))
        return ratio(sums[:, 1:], sums[:, :1], sums[:, :1] > 0)


def draw_images(records: Sequence[Record], resamples: int = RESAMPLES) -> Resamples:
    numbers: dict[str | int, int] = {}
    groups = np.array(
        [numbers.setdefault(record.group or index, len(numbers)) for index, record in enumerate(records)]
    )
    random, count = np.random.default_rng(0), len(numbers)
    weights = np.ones((1 + resamples, len(records)), np.int32)
    for row in weights[1:]:
        row[:] = np.bincount(random.integers(count, size=count), minlength=count)[groups]
    return Resamples(groups, weights)
