"""Bringing labels that were drawn on an image's stored pixels to the way that it is displayed."""

from dataclasses import replace

import numpy as np

from uiebench.data import Objects
from uiebench.images import TURNS, Size, upright


def is_turned(orientation: int) -> bool:
    return any(TURNS[orientation])


def swaps_sides(orientation: int) -> bool:
    return TURNS[orientation][0]


def upright_objects(objects: Objects, stored: Size, orientation: int) -> Objects:
    from pycocotools import mask as coco

    swap, mirror_x, mirror_y = TURNS[orientation]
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
