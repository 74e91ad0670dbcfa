"""Objects' outlines as COCO writes them. A fault is a ValueError, to which callers add the file."""

from typing import Any

import numpy as np

from uiebench.data import Rle, Segment
from uiebench.datasets.reading.coco_values import wrong
from uiebench.images import Size


def parse_segment(written: Any, size: Size) -> Segment | None:
    """Polygons or a compressed run-length mask, or None if there is no outline of three points or more."""
    if not written:
        return None
    try:
        return _run_lengths(written, size) if isinstance(written, dict) else _polygons(written)
    except (KeyError, TypeError):
        raise wrong("segmentation", written, "polygons or a run-length mask") from None
    except ValueError as error:
        raise ValueError(f"in `segmentation`, {error}") from None


def _polygons(written: list[Any]) -> Segment | None:
    if not isinstance(written[0], list):
        written = [written]
    elif len(written) > 2 and all(len(point) == 2 for point in written):
        written = [[value for point in written for value in point]]
    polygons = [_flat(polygon) for polygon in written if polygon]
    if any(len(polygon) % 2 for polygon in polygons):
        raise ValueError("a polygon has an odd number of coordinates")
    return [polygon for polygon in polygons if len(polygon) >= 6] or None


def _flat(polygon: list[Any]) -> list[float]:
    return polygon if isinstance(polygon[0], int | float) else np.array(polygon, float).ravel().tolist()


def _run_lengths(written: dict[str, Any], size: Size) -> Rle:
    from pycocotools import mask as coco

    height, width = (int(float(side)) for side in written["size"])
    if (width, height) != size:
        raise ValueError("its mask is {}x{} but the image is {}x{}".format(width, height, *size))
    if isinstance(written["counts"], str):
        return {"size": [height, width], "counts": written["counts"].encode()}
    counts = [int(float(count)) for count in written["counts"]]
    if sum(counts) != width * height or min(counts) < 0:
        raise ValueError("a run-length mask does not add up to the image's size")
    return dict(coco.frPyObjects({"size": [height, width], "counts": counts}, height, width))


def check_segment(segment: Segment, size: Size) -> None:
    """Refuses what would make pycocotools hang, or read or allocate memory without bound."""
    if isinstance(segment, dict):
        from uiebench.datasets.reading.run_lengths import pixels_covered  # Numba is slow to import.

        if (covered := pixels_covered(np.frombuffer(segment["counts"], np.uint8))) < 0:
            raise ValueError("a run-length mask is damaged")
        if covered != size[0] * size[1]:
            raise ValueError("a run-length mask does not add up to the image's size")
    elif not all((np.abs(np.array(polygon, float)) < 10 * max(size)).all() for polygon in segment):
        raise ValueError("a polygon has a point far outside the image")


def as_rle(segment: Segment, size: Size) -> Rle:
    from pycocotools import mask as coco

    check_segment(segment, size)
    return segment if isinstance(segment, dict) else dict(coco.merge(coco.frPyObjects(segment, *size[::-1])))


def box_and_area(segment: Segment, size: Size) -> tuple[list[float], float]:
    """Left, top, right and bottom, and the pixels covered."""
    from pycocotools import mask as coco

    rle = as_rle(segment, size)
    left, top, width, height = coco.toBbox(rle).tolist()
    return [left, top, left + width, top + height], float(coco.area(rle))
