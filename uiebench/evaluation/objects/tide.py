"""TIDE's error types (Bolya et al., ECCV 2020), from hotcoco."""

from collections.abc import Sequence
from typing import Any

import hotcoco
import numpy as np
from numpy.typing import NDArray

from uiebench.data import Detections, Objects
from uiebench.evaluation.objects.boxes import to_coco

_NAMES = {
    "Cls": "classification",
    "Loc": "localisation",
    "Both": "both",
    "Dupe": "duplicate",
    "Bkg": "background",
    "Miss": "missed",
}


def error_types(
    truths: Sequence[Objects], found: Sequence[Detections], image_ids: NDArray[np.intp], class_count: int
) -> dict[str, tuple[float, float]]:
    """The box AP50 that fixing each type alone would win, and how many there are."""
    labels = hotcoco.COCO.from_arrays(
        [{"id": each, "width": 0, "height": 0} for each in image_ids.tolist()],
        [{"id": index, "name": str(index)} for index in range(class_count)],
        np.repeat(image_ids, [len(each) for each in truths]),
        _column(truths, "labels"),
        to_coco(_column(truths, "boxes")),
        area=_column(truths, "areas"),
        iscrowd=_column(truths, "crowd"),
    )
    rows = (
        np.repeat(image_ids, [len(each) for each in found]),
        to_coco(_column(found, "boxes")),
        _column(found, "scores"),
        _column(found, "labels"),
    )
    evaluation = hotcoco.COCOeval(labels, labels.load_res(np.column_stack(rows)), "bbox")
    evaluation.params.iou_thrs = [0.5]
    evaluation.params.max_dets = [max(1, *map(len, found))]  # They are capped already.
    evaluation.params.area_rng, evaluation.params.area_rng_lbl = [[0, 1e10]], ["all"]
    evaluation.evaluate()
    result = evaluation.tide_errors()
    return {name: (result["delta_ap"][key], result["counts"][key]) for key, name in _NAMES.items()}


def _column(images: Sequence[Objects] | Sequence[Detections], name: str) -> NDArray[Any]:
    return np.concatenate([getattr(each, name) for each in images])
