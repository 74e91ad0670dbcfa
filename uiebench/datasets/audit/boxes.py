"""Checking and repairing one image's objects."""

from dataclasses import replace

import numpy as np

from uiebench.data import Objects, Record
from uiebench.datasets.reading.findings import Findings

_ROUNDING = 0.1
"""Pixels by which a box may leave its image through rounding alone."""


def checked_objects(split: str, record: Record, objects: Objects, findings: Findings) -> Objects:
    """Drops boxes that cover nothing and clips training boxes. Test boxes stay as other tools see them."""
    clipped = objects.boxes.clip(0, record.size * 2)
    visible = (clipped[:, 2:] > clipped[:, :2]).all(axis=1)
    if visible.all() and (clipped == objects.boxes).all():
        return objects
    has_area = (objects.boxes[:, 2:] > objects.boxes[:, :2]).all(axis=1)
    overhangs = visible & (np.abs(clipped - objects.boxes) > _ROUNDING).any(axis=1)
    overhanging = (
        "Kept {n} test box{es} reaching outside the image as given."
        if split == "test"
        else "Clipped {n} training box{es} reaching outside the image."
    )
    for kind, sentence, cases in [
        ("zero-area-box", "Dropped {n} box{es} of zero or negative area.", ~has_area),
        ("out-of-frame-box", "Dropped {n} box{es} lying wholly outside the image.", has_area & ~visible),
        ("out-of-frame-box", overhanging, overhangs),
    ]:
        for _ in range(np.count_nonzero(cases)):
            findings.add(
                kind, sentence, f"{split}/{record.name}", changes_data=not sentence.startswith("Kept")
            )
    return (objects if split == "test" else replace(objects, boxes=clipped)).only(np.ravel(visible))
