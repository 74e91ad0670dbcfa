"""Refusing a malformed prediction, which would otherwise become a wrong score."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any

import numpy as np

from uiebench.data import IGNORE, Dataset, Detections, Prediction, Record, Rle
from uiebench.errors import InputError, some
from uiebench.images import Mask
from uiebench.options import Task

_ABSENT: Any = object()


def checked(dataset: Dataset, task: Task, predictions: Iterable[Prediction]) -> Iterator[Prediction]:
    """One sound prediction for each test image, in the contract's number types."""
    records, class_count = dataset.splits["test"], len(dataset.classes)
    for index, (record, prediction) in enumerate(zip_longest(records, predictions, fillvalue=_ABSENT)):
        if record is _ABSENT:
            raise InputError(f"There are more predictions than the {len(records)} test images.")
        if prediction is _ABSENT:
            raise InputError(f"There are {index} predictions for {len(records)} test images.")
        if task == "semantic":
            yield _mask(prediction, record, class_count)
        else:
            yield _detections(prediction, record, class_count, with_masks=task == "instance")


def _error(record: Record, problem: str) -> InputError:
    return InputError(f"{record.name}: the prediction {problem}.")


def _unknown_classes(record: Record, found: Any, class_count: int) -> InputError:
    return _error(record, f"has the class index {some(np.unique(found))}, outside 0 to {class_count - 1}")


def _mask(mask: object, record: Record, class_count: int) -> Mask:
    if not isinstance(mask, np.ndarray):
        raise _error(record, f"is a {type(mask).__name__}, not an array of class indices")
    if mask.shape != record.size[::-1]:
        raise _error(record, f"has the shape {mask.shape}, but the image has {record.size[::-1]}")
    if mask.dtype.kind not in "biu":
        raise _error(record, f"holds {mask.dtype} values, not class indices")
    if mask.min() < 0 or mask.max() >= class_count:
        # A copy of the labels is a fair prediction, so unscored pixels may be marked as they are there.
        unscored = (mask == IGNORE) & (record.read_mask() == IGNORE)
        unknown = mask[((mask < 0) | (mask >= class_count)) & ~unscored]
        if unknown.size:
            raise _unknown_classes(record, unknown, class_count)
    return np.ascontiguousarray(mask, np.uint8)


def _detections(found: object, record: Record, class_count: int, *, with_masks: bool) -> Detections:
    if not isinstance(found, Detections):
        raise _error(record, f"is a {type(found).__name__}, not Detections")
    # Copies, since a model may reuse its buffers for the next image.
    boxes, scores = np.array(found.boxes, np.float64), np.array(found.scores, np.float64)
    labels = np.asarray(found.labels)
    if not boxes.size:
        boxes = boxes.reshape(0, 4)
    if boxes.shape != (labels.size, 4) or not labels.shape == scores.shape == (labels.size,):
        shapes = f"{boxes.shape}, {labels.shape} and {scores.shape}"
        raise _error(record, f"has boxes, labels and scores of the shapes {shapes}, not N x 4, N and N")
    if not (np.isfinite(boxes).all() and np.isfinite(scores).all()):
        raise _error(record, "has a box or score that is NaN or infinite")
    if (boxes[:, 2:] < boxes[:, :2]).any():
        raise _error(record, "has a box that ends before it starts. Boxes are left, top, right, bottom")
    if labels.size and labels.dtype.kind not in "iu":
        raise _error(record, f"has {labels.dtype} labels, not class indices")
    if (unknown := labels[(labels < 0) | (labels >= class_count)]).size:
        raise _unknown_classes(record, unknown, class_count)
    masks = None
    if with_masks:
        masks = tuple(_run_lengths(mask, record) for mask in found.masks or ())
        if len(masks) != len(labels):
            raise _error(record, f"has {len(masks)} masks for {len(labels)} boxes")
    return Detections(boxes, labels.astype(np.int64), scores, masks)


def _run_lengths(mask: object, record: Record) -> Rle:
    from uiebench.run_lengths import pixels_covered

    width, height = record.size
    if not isinstance(mask, dict) or not isinstance(mask.get("counts"), bytes | str):
        raise _error(record, "has a mask that is not in COCO's compressed run-length form")
    if list(mask.get("size", ())) != [height, width]:
        raise _error(
            record, f"has a mask of the shape {mask.get('size')}, but the image has {[height, width]}"
        )
    text = mask["counts"].encode() if isinstance(mask["counts"], str) else mask["counts"]
    # pycocotools never returns from comparing masks whose runs differ in total.
    if pixels_covered(np.frombuffer(text, np.uint8)) != height * width:
        raise _error(record, "has a mask whose run lengths do not add up to the image")
    return {"size": [height, width], "counts": text}
