"""Guessing the `classes` of a set of masks, for a user to name."""

from collections import Counter
from math import dist
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from uiebench.data import IGNORE
from uiebench.datasets.reading.folders import images_in
from uiebench.datasets.reading.mask_files import NOISE, Rgb, read_indices
from uiebench.errors import InputError
from uiebench.images import level_counts, read_image

_SAMPLE = 500
_LEAST_PIXELS = 25


def guess_classes(folders: list[Path]) -> dict[str, Any]:
    """The `classes` option, from the values or colours in a sample of each folder."""
    listings = [[folder / name for name in images_in(folder) if "/" not in name] for folder in folders]
    paths = [path for listing in listings for path in listing[:: len(listing) // _SAMPLE + 1]]
    try:
        values = {int(value) for path in paths for value in np.flatnonzero(level_counts(read_indices(path)))}
    except InputError:
        colours = _colours(paths)
        return {"classes": {"class_{:02x}{:02x}{:02x}".format(*each): list(each) for each in colours}}
    if len(values - {IGNORE}) > 1:
        values.discard(IGNORE)
    if values == set(range(len(values))):
        return {"classes": [f"class_{value}" for value in sorted(values)]}
    return {"classes": {f"class_{value}": value for value in sorted(values)}}


def _colours(paths: list[Path]) -> list[Rgb]:
    """The colours of flat regions, commonest first, without those that are noise around a commoner one."""
    pixels: Counter[Rgb] = Counter()
    for path in paths:
        image = read_image(path)
        flat = ~cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).any(axis=2)
        packed, counts = np.unique(image[flat] @ np.array([65536, 256, 1]), return_counts=True)
        for colour, count in zip(packed.tolist(), counts.tolist(), strict=True):
            pixels[colour >> 16, colour >> 8 & 255, colour & 255] += count
    kept: list[Rgb] = []
    for colour, count in pixels.most_common():
        if count >= _LEAST_PIXELS and all(dist(colour, other) > NOISE for other in kept):
            kept.append(colour)
    return sorted(kept)
