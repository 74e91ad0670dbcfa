"""A training's images and masks, decoded once and memory-mapped."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from io import BytesIO
from itertools import chain
from pathlib import Path

import numpy as np
import xxhash
from numpy.typing import NDArray

from uiebench.data import Record
from uiebench.files import atomic
from uiebench.images import Size, read_image, resize, resize_mask
from uiebench.plugins import TrainSplit


def pixels_of(split: TrainSplit, size: Size) -> NDArray[np.uint8]:
    def decode(record: Record) -> NDArray[np.uint8]:
        return resize(read_image(record.path), size)

    return _array(split.records, split.pixel_folder, split.pixel_rows, (*size[::-1], 3), decode)


def masks_of(split: TrainSplit, size: Size) -> NDArray[np.uint8]:
    def decode(record: Record) -> NDArray[np.uint8]:
        return resize_mask(record.read_mask(), size)

    return _array(split.records, split.label_folder, split.label_rows, size[::-1], decode)


def _array(
    records: Sequence[Record],
    folder: Path,
    stems: Sequence[str],
    shape: tuple[int, ...],
    decode: Callable[[Record], NDArray[np.uint8]],
) -> NDArray[np.uint8]:
    name = f"{shape[1]}x{shape[0]}.npy"
    rows: Iterable[NDArray[np.uint8]] = map(decode, records)
    if stems:
        pairs = zip(stems, records, strict=True)
        rows = (stacked(Path(f"{stem}-{name}"), shape, map(decode, [record])) for stem, record in pairs)
    return stacked(folder / name, (len(records), *shape), rows)


def stacked(path: Path, shape: tuple[int, ...], rows: Iterable[NDArray[np.uint8]]) -> NDArray[np.uint8]:
    """The array in `path`, memory-mapped. It is written from `rows` if absent or damaged."""
    if not _is_sound(path):
        np.lib.format.write_array_header_1_0(
            header := BytesIO(), {"descr": "|u1", "fortran_order": False, "shape": shape}
        )
        digest = xxhash.xxh3_64()
        # Plain writes, because a full disk under a writable map kills the process.
        with atomic(path) as partial, partial.open("wb") as file:
            for content in chain([header.getvalue()], (row.tobytes() for row in rows)):
                digest.update(content)
                file.write(content)
            file.write(digest.digest())
    return np.load(path, mmap_mode="r")


def _is_sound(path: Path) -> bool:
    """The file ends in the checksum of the rest, which NumPy passes over."""
    with suppress(OSError, ValueError):
        content = np.memmap(path, mode="r")
        return xxhash.xxh3_64_digest(content[:-8].data) == content[-8:].tobytes()
    return False
