"""Building `Objects` from what a reader parsed."""

from collections.abc import Mapping, Sequence
from math import cos, radians, sin
from typing import NamedTuple

import numpy as np

from uiebench.data import Objects, Segment
from uiebench.options import Task


class Parsed(NamedTuple):
    name: str
    """Of its class."""
    box: Sequence[float]
    """Left, top, right, bottom."""
    crowd: bool = False
    area: float | None = None
    segment: Segment | None = None
    rotated: bool = False
    """Whether `box` encloses a rotated one."""


ROTATED = ("rotated-box", "Took the upright box around each of {n} rotated box{es}.")


def enclosing(box: Sequence[float], degrees: float) -> list[float]:
    """The upright box around one that is turned about its centre, which is how CVAT rotates."""
    left, top, right, bottom = box
    cosine, sine = (round(abs(ratio(radians(degrees))), 12) for ratio in (cos, sin))
    x, y, half_width, half_height = (
        (left + right) / 2,
        (top + bottom) / 2,
        (right - left) / 2,
        (bottom - top) / 2,
    )
    across, down = half_width * cosine + half_height * sine, half_width * sine + half_height * cosine
    return [x - across, y - down, x + across, y + down]


def tasks_of(*, instances: bool) -> tuple[Task, ...]:
    return ("instance", "detection", "semantic") if instances else ("detection",)


def to_objects(parsed: Sequence[Parsed], labels: Mapping[str, int], *, instances: bool = False) -> Objects:
    names, boxes, crowd, areas, segments, _ = zip(*parsed, strict=True) if parsed else ((),) * 6
    return Objects(
        np.array(boxes, np.float64).reshape(-1, 4),
        np.array([labels[name] for name in names], np.int64),
        np.array(crowd, np.bool_),
        np.array([area or _area(box) for area, box in zip(areas, boxes, strict=True)], np.float64),
        segments if instances else None,
    )


def _area(box: Sequence[float]) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])
