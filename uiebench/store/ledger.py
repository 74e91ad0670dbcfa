"""Small results for many images. Each writer adds a file of its own, so none needs a lock."""

import pickle
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from uuid import uuid4

import xxhash

from uiebench.files import write_atomically

_MERGE_ABOVE = 8
_CHECKSUM_BYTES = 8


def append(folder: Path, rows: Mapping[str, Any], stamp: str | None = None) -> None:
    if rows:
        content = pickle.dumps(dict(rows))
        name = f"{stamp or time.time_ns()}-{uuid4().hex}.rows"
        write_atomically(folder / name, xxhash.xxh3_64_digest(content) + content)


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def rows(self) -> dict[str, Any]:
        """Later rows win. A damaged file's rows are left out, and so are computed again."""
        while True:
            with suppress(FileNotFoundError):  # Another run has just merged them.
                return _read(sorted(self.folder.glob("*.rows")))

    def merge(self) -> None:
        """Replaces many files by one."""
        files = sorted(self.folder.glob("*.rows"))
        if len(files) > _MERGE_ABOVE:
            with suppress(OSError):  # Only time is lost.
                append(self.folder, _read(files), stamp=files[-1].name.partition("-")[0])
                for file in files:
                    file.unlink(missing_ok=True)

    def add(self, rows: Mapping[str, Any]) -> None:
        self.rows.update(rows)
        append(self.folder, rows)


def _read(files: list[Path]) -> dict[str, Any]:
    rows: dict[str, Any] = {}
    for file in files:
        checksum, content = _split(file.read_bytes())
        if checksum == xxhash.xxh3_64_digest(content):
            rows |= pickle.loads(content)
    return rows


def _split(content: bytes) -> tuple[bytes, bytes]:
    return content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
