"""Bringing labels that were drawn on an image's stored pixels to the way that it is displayed."""

from dataclasses import replace

import numpy as np

from uiebench.data import Objects
from uiebench.images import Mask, Size

_STEPS = {
    # EXIF orientation: swap the axes, then mirror x, then mirror y.
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}


def is_turned(orientation: int) -> bool:
    return orientation in _STEPS


def swaps_sides(orientation: int) -> bool:
    return is_turned(orientation) and _STEPS[orientation][0]


def upright(mask: Mask, orientation: int) -> Mask:
    swap, mirror_x, mirror_y = _STEPS.get(orientation, (False, False, False))
    return np.ascontiguousarray(
        (mask.T if swap else mask)[:: -1 if mirror_y else 1, :: -1 if mirror_x else 1]
    )


def upright_objects(objects: Objects, stored: Size, orientation: int) -> Objects:
    from pycocotools import mask as coco

    swap, mirror_x, mirror_y = _STEPS[orientation]
    width, height = stored[::-1] if swap else stored
    left, top, right, bottom = objects.boxes.T[[1, 0, 3, 2]] if swap else objects.boxes.T
    if mirror_x:
        left, right = width - right, width - left
    if mirror_y:
        top, bottom = height - bottom, height - top
    segments = objects.segments and tuple(
        dict(coco.encode(np.asfortranarray(upright(coco.decode(rle), orientation))))
        for rle in objects.rles(stored)
    )
    return replace(objects, boxes=np.stack([left, top, right, bottom], axis=1), segments=segments)
