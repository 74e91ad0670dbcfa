"""COCO's greedy matching of detections to labels, image by image."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray
from pycocotools import mask as coco

from uiebench.data import Dataset, Detections, Objects, Record
from uiebench.errors import InputError
from uiebench.evaluation.objects.boxes import overlaps, to_coco
from uiebench.evaluation.objects.counts import BOXES, MASKS, ObjectCounts
from uiebench.evaluation.objects.matches import AREAS, Matches
from uiebench.evaluation.objects.precision import IOU_THRESHOLDS
from uiebench.evaluation.objects.tide import error_types

_MASKS_AT_ONCE = 255  # pycocotools' `area` overflows on a longer list.


def match_objects(
    dataset: Dataset, records: Sequence[Record], predictions: Iterable[Detections], *, with_masks: bool
) -> ObjectCounts:
    class_count = len(dataset.classes)
    truths, found, box_outcomes, mask_outcomes = [], [], [], []
    for record, detections in zip(records, predictions, strict=True):
        objects = record.objects
        if objects is None or (with_masks and len(objects.segments or ()) != len(objects)):
            raise InputError(f"{record.name}: the image has no {'instance' if with_masks else 'box'} labels.")
        kept = _best_of_each_class(detections, dataset.max_detections)
        best = Detections(detections.boxes[kept], detections.labels[kept], detections.scores[kept])
        boxes = to_coco(best.boxes)
        iou = overlaps(boxes, to_coco(objects.boxes), objects.crowd)
        box_outcomes.append(_outcomes(iou, best.labels, boxes[:, 2] * boxes[:, 3], objects))
        if with_masks:
            masks = [(detections.masks or ())[index] for index in kept]
            iou = overlaps(masks, objects.rles(record.size), objects.crowd)
            mask_outcomes.append(_outcomes(iou, best.labels, _mask_areas(masks), objects))
        truths.append(objects)
        found.append(best)

    tie_order = _tie_order(records)
    shared = (
        np.array([_counted(objects) @ _one_hot(objects.labels, class_count) for objects in truths], np.int32),
        tie_order,
        np.repeat(np.arange(len(found), dtype=np.int32), [len(each) for each in found]),
        np.concatenate([each.labels for each in found], dtype=np.int32),
        np.concatenate([each.scores for each in found]),
    )
    matches = {
        prefix: Matches(*shared, *np.concatenate(outcomes, axis=1)).ranked()
        for prefix, outcomes in ((MASKS, mask_outcomes), (BOXES, box_outcomes))
        if outcomes
    }
    return ObjectCounts(dataset.classes, matches, error_types(truths, found, tie_order, class_count))


def _best_of_each_class(detections: Detections, most: int) -> NDArray[np.intp]:
    """Indices by class and then by descending score."""
    order = np.lexsort((-detections.scores, detections.labels))
    labels = detections.labels[order]
    return order[np.arange(len(order)) - np.searchsorted(labels, labels) < most]


def _tie_order(records: Sequence[Record]) -> NDArray[np.intp]:
    """pycocotools breaks ties between images by their ids."""
    ids = [record.coco_id for record in records]
    if None in ids:
        return np.arange(len(ids))
    return np.argsort(np.argsort(np.array(ids), kind="stable"))


def _mask_areas(masks: list[dict[str, Any]]) -> NDArray[np.float64]:
    areas = np.empty(len(masks))
    for start in range(0, len(masks), _MASKS_AT_ONCE):
        areas[start : start + _MASKS_AT_ONCE] = coco.area(masks[start : start + _MASKS_AT_ONCE])
    return areas


def _one_hot(labels: NDArray[np.int64], class_count: int) -> NDArray[np.int32]:
    return (labels[:, None] == np.arange(class_count)).astype(np.int32)


def _in_range(areas: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Area ranges x objects."""
    return (AREAS[:, :1] <= areas) & (areas <= AREAS[:, 1:])


def _counted(objects: Objects) -> NDArray[np.bool_]:
    return _in_range(objects.areas) & ~objects.crowd


def _outcomes(
    iou: NDArray[np.float64], labels: NDArray[np.int64], areas: NDArray[np.float64], objects: Objects
) -> NDArray[np.uint16]:
    iou[labels[:, None] != objects.labels] = 0
    return _match(iou, _in_range(areas), _counted(objects), objects.crowd.copy(), IOU_THRESHOLDS)


@njit(cache=True)
def _match(
    iou: NDArray[np.float64],
    in_range: NDArray[np.bool_],
    counted: NDArray[np.bool_],
    crowd: NDArray[np.bool_],
    thresholds: NDArray[np.float64],
) -> NDArray[np.uint16]:
    """Hits and false alarms, each detections x area ranges with a bit for each threshold.

    In turn, each detection takes the free object that it overlaps most, preferring those that are counted.
    It is neither hit nor false alarm if it takes an uncounted one, or none while out of the area range.
    """
    detections, objects = iou.shape
    outcomes = np.zeros((2, detections, len(counted)), np.uint16)
    taken = np.zeros((len(counted), objects), np.uint16)
    near = np.empty(objects, np.int64)
    for detection in range(detections):
        near_count = 0
        for candidate in range(objects):
            if iou[detection, candidate] >= thresholds[0]:
                near[near_count] = candidate
                near_count += 1
        for area in range(len(counted)):
            for threshold in range(len(thresholds)):
                bit, match, is_hit, most = 1 << threshold, -1, False, 0.0
                for place in range(near_count):
                    candidate = near[place]
                    overlap, counts = iou[detection, candidate], counted[area, candidate]
                    if overlap < thresholds[threshold] or (
                        taken[area, candidate] & bit and not crowd[candidate]
                    ):
                        continue
                    if counts > is_hit or (counts == is_hit and overlap >= most):
                        match, is_hit, most = candidate, counts, overlap
                if match >= 0:
                    taken[area, match] |= bit
                    outcomes[0, detection, area] |= bit * is_hit
                elif in_range[area, detection]:
                    outcomes[1, detection, area] |= bit
    return outcomes
