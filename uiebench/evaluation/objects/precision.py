"""COCO's average precision from ranked matches, for many weightings of the images at once."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
_THRESHOLDS = len(IOU_THRESHOLDS)
EVERY_THRESHOLD = (1 << _THRESHOLDS) - 1
_RECALLS = np.linspace(0, 1, 101)


@njit(cache=True, nogil=True, error_model="numpy")
def average_precision(
    images: NDArray[np.int32],
    ties: NDArray[np.bool_],
    hits: NDArray[np.uint16],
    false_alarms: NDArray[np.uint16],
    weights: NDArray[np.int32],
    truths: NDArray[np.int64],
) -> NDArray[np.float64]:
    """Resamples x IoU thresholds, for one class's detections in descending order of score.

    `hits` and `false_alarms` have a bit for each threshold. `ties` marks a detection with the image and
    score of the one before: copies of an image repeat such a run whole. `truths` counts each resample's
    labelled objects.
    """
    runs = _runs_of_interest(ties, false_alarms)
    result = np.full((len(weights), _THRESHOLDS), np.nan)
    best = np.zeros((len(_RECALLS), _THRESHOLDS))
    envelope = np.empty(_THRESHOLDS)
    total = np.empty(_THRESHOLDS)
    right = np.empty(_THRESHOLDS, np.int64)
    wrong = np.empty(_THRESHOLDS, np.int64)
    for resample in range(len(weights)):
        if truths[resample] == 0:
            continue
        copies = weights[resample]
        levels = _recall_levels(truths[resample])
        right.fill(0)
        wrong.fill(0)
        always_wrong = passed = 0
        for run in range(len(runs)):
            start, end = runs[run, 0], runs[run, 1]
            # Nearly all detections are wrong at every threshold, and cost one addition here.
            for row in range(passed, start):
                always_wrong += copies[images[row]]
            passed = end
            for _ in range(copies[images[start]]):
                for row in range(start, end):
                    hit, false_alarm = hits[row], false_alarms[row]
                    if false_alarm == EVERY_THRESHOLD:
                        always_wrong += 1
                        continue
                    for threshold in range(_THRESHOLDS):
                        wrong[threshold] += false_alarm >> threshold & 1
                        if hit >> threshold & 1:
                            right[threshold] += 1
                            found = right[threshold]
                            precision = found / (found + wrong[threshold] + always_wrong)
                            best[levels[found], threshold] = max(best[levels[found], threshold], precision)
        envelope.fill(0)
        total.fill(0)
        for level in range(np.int64(levels[right.max()]), -1, -1):
            for threshold in range(_THRESHOLDS):
                envelope[threshold] = max(envelope[threshold], best[level, threshold])
                total[threshold] += envelope[threshold]
                best[level, threshold] = 0
        for threshold in range(_THRESHOLDS):
            result[resample, threshold] = total[threshold] / len(_RECALLS)
    return result


@njit(cache=True)
def _runs_of_interest(ties: NDArray[np.bool_], false_alarms: NDArray[np.uint16]) -> NDArray[np.int64]:
    """The start and end of each run of ties in which something is not wrong at every threshold."""
    runs = np.empty((len(ties), 2), np.int64)
    count = start = 0
    of_interest = False
    for row in range(len(ties)):
        of_interest |= false_alarms[row] != EVERY_THRESHOLD
        if row + 1 == len(ties) or not ties[row + 1]:
            runs[count, 0], runs[count, 1] = start, row + 1
            count += of_interest
            start, of_interest = row + 1, False
    return runs[:count]


@njit(cache=True)
def _recall_levels(truths: int) -> NDArray[np.uint8]:
    """For each number of hits, the highest recall level reached, with pycocotools' rounding."""
    levels = np.empty(truths + 1, np.uint8)
    level = 0
    for found in range(truths + 1):
        recall = found / truths
        while level + 1 < len(_RECALLS) and _RECALLS[level + 1] <= recall:
            level += 1
        levels[found] = level
    return levels
