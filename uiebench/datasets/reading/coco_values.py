"""The values that COCO annotation files and results files share."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import isfinite
from pathlib import Path
from typing import Any

from uiebench.errors import InputError

Id = int | str


def as_id(written: Any) -> Id:
    """7, 7.0 and "7" are one id."""
    if type(written) is int:
        return written
    if isinstance(written, float) and written.is_integer():
        return int(written)
    if isinstance(written, str):
        return int(written) if written.isascii() and written.isdigit() and len(written) < 40 else written
    raise ValueError(f"{written!r:.40} is not an id")


def corners(bbox: Any) -> list[float]:
    """Left, top, right and bottom, from COCO's left, top, width and height."""
    if not isinstance(bbox, list) or len(bbox) != 4:
        raise ValueError(f"`bbox` is {bbox!r:.60}, not [x, y, width, height]")
    left, top, width, height = map(float, bbox)
    if not isfinite(left + top + width + height):
        raise ValueError(f"`bbox` is {bbox}")
    return [left, top, left + width, top + height]


class Place:
    """The entry being read, for a message."""

    kind = "entry"
    number = 0


@contextmanager
def naming_faults(path: Path) -> Iterator[Place]:
    """Turns whatever a malformed entry raises into a message that names the entry."""
    place = Place()
    try:
        yield place
    except KeyError as error:
        raise InputError(f"{path}: {place.kind} {place.number} has no `{error.args[0]}`.") from None
    except (AttributeError, IndexError, OverflowError, TypeError, ValueError) as error:
        raise InputError(f"{path}: {place.kind} {place.number} is wrong: {error}.") from None
