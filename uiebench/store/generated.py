"""Datasets that are drawn into the store, with a description that spares drawing them again."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import msgpack

from uiebench.data import Dataset
from uiebench.store.entries import Store, locked_if_missing, mark_complete


def generated(store: Store, key: str, draw: Callable[[Path], Dataset]) -> Dataset:
    """`draw` writes its images into a folder, and labels them with objects."""
    folder = store.entry("datasets", key)
    description = folder / "dataset.msgpack"

    def packed(value: Any) -> Any:
        if isinstance(value, Path):
            return value.relative_to(folder).as_posix()
        return value.dtype.str, value.shape, value.tobytes()

    def unpacked(kind: type, value: Any) -> Any:
        return folder / value if kind is Path else np.frombuffer(value[2], value[0]).reshape(value[1]).copy()

    if not store.finished("datasets", key):
        with locked_if_missing(folder) as needed:
            if needed:
                (folder / "files").mkdir(exist_ok=True)
                description.write_bytes(msgpack.encode(draw(folder / "files"), enc_hook=packed))
                mark_complete(folder)
    return msgpack.decode(description.read_bytes(), type=Dataset, dec_hook=unpacked)
