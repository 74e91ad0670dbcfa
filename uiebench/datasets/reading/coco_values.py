"""The values that COCO annotation files and results files share."""

import json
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


def id_in(entry: Any, key: str) -> Id:
    try:
        return as_id(entry[key])
    except ValueError:
        raise wrong(key, entry[key], "an id") from None


def number_in(entry: Any, key: str, *, required: bool = True) -> float:
    try:
        if isfinite(number := float(entry[key] if required else entry.get(key) or 0)):
            return number
    except (OverflowError, TypeError, ValueError):
        pass
    raise wrong(key, entry[key], "a number")


def corners(bbox: Any) -> list[float]:
    """Left, top, right and bottom, from COCO's left, top, width and height."""
    try:
        left, top, width, height = map(float, bbox if isinstance(bbox, list) else ())
        if isfinite(left + top + width + height):
            return [left, top, left + width, top + height]
    except (OverflowError, TypeError, ValueError):
        pass
    raise wrong("bbox", bbox, "[x, y, width, height]")


def wrong(key: str, value: Any, expected: str) -> ValueError:
    return ValueError(f"`{key}` is {json.dumps(value, ensure_ascii=False):.60}, not {expected}")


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
