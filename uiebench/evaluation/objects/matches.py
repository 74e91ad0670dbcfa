"""A test set's matched boxes, or its matched masks, and their average precision."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from uiebench.evaluation.counts import Scores, Weights, mean_of_defined, weighted_sums
from uiebench.evaluation.objects.precision import average_precision

AREAS = np.array([(0, 1e10), (0, 32**2), (32**2, 96**2), (96**2, 1e10)])
"""COCO's ranges, both ends included: all, small, medium and large."""
ALL_AREAS = 0

_PER_DETECTION = ("images", "labels", "scores", "hits", "false_alarms")


@dataclass(frozen=True, eq=False)
class Matches:
    truths: NDArray[np.int32]
    """Images x area ranges x classes: labelled objects, crowds left out."""
    tie_order: NDArray[np.intp]
    """For each image, its place among images whose detections have equal scores."""
    images: NDArray[np.int32]
    """This and the fields below have a row for each detection, by class and then by descending score."""
    labels: NDArray[np.int32]
    scores: NDArray[np.float64]
    hits: NDArray[np.uint16]
    """A column for each area range, with a bit for each IoU threshold."""
    false_alarms: NDArray[np.uint16]
    """Likewise. A detection with neither bit is ignored."""

    def ranked(self) -> Self:
        """With the detections put in their order."""
        order = np.lexsort((self.tie_order[self.images], -self.scores, self.labels))
        return type(self)(self.truths, self.tie_order, **self._rows(order))

    def take(self, images: NDArray[np.intp]) -> Self:
        renumbered = np.full(len(self.truths), -1, np.int32)
        renumbered[images] = np.arange(len(images))
        rows = self._rows(np.flatnonzero(renumbered[self.images] >= 0))
        rows["images"] = renumbered[rows["images"]]
        return type(self)(self.truths[images], self.tie_order[images], **rows)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        fields = {name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])}
        firsts = np.cumsum([0, *(len(part.truths) for part in parts[:-1])], dtype=np.int32)
        fields["images"] += np.repeat(firsts, [len(part.images) for part in parts])
        return cls(**fields).ranked()

    def precision(self, weights: Weights, area: int) -> Scores:
        """Resamples x classes x IoU thresholds; NaN for a class that a resample lacks."""
        truths = weighted_sums(weights, self.truths[:, area]).astype(np.int64)
        copies = np.ascontiguousarray(weights, np.int32)
        scored = np.flatnonzero(self.hits[:, area] | self.false_alarms[:, area])
        by_class = np.split(scored, np.searchsorted(self.labels[scored], np.arange(1, truths.shape[1])))
        return np.stack(
            [
                average_precision(*self._ranking(rows, area), copies, truths[:, label].copy())
                for label, rows in enumerate(by_class)
            ],
            axis=1,
        )

    def per_image(self) -> Scores:
        truths = self.truths[:, ALL_AREAS].astype(np.int64)
        rows = np.flatnonzero(truths[self.images, self.labels])
        rows = rows[np.argsort(self.images[rows], kind="stable")]
        ranking = self._ranking(rows, ALL_AREAS)
        cells = np.ravel_multi_index((self.images[rows], self.labels[rows]), truths.shape)
        starts = np.searchsorted(cells, np.arange(truths.size + 1))
        once, truths = np.ones((1, len(truths)), np.int32), truths.ravel()
        by_cell = np.full(len(truths), np.nan)
        for cell in np.flatnonzero(truths):
            images, ties, hits, false_alarms = (column[starts[cell] : starts[cell + 1]] for column in ranking)
            by_cell[cell] = average_precision(
                images, ties, hits, false_alarms, once, truths[cell : cell + 1]
            ).mean()
        return mean_of_defined(by_cell.reshape(len(self.truths), -1))

    def _rows(self, rows: NDArray[np.intp]) -> dict[str, NDArray[Any]]:
        return {name: vars(self)[name].take(rows, axis=0) for name in _PER_DETECTION}

    def _ranking(
        self, rows: NDArray[np.intp], area: int
    ) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]:
        images, scores = self.images[rows], self.scores[rows]
        ties = np.zeros(len(rows), np.bool_)
        ties[1:] = (images[1:] == images[:-1]) & (scores[1:] == scores[:-1])
        return images, ties, self.hits[rows, area], self.false_alarms[rows, area]
