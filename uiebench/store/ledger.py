"""Small results for many images. Each writer adds a file of its own, so none needs a lock."""

import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from uuid import uuid4

import xxhash
from msgspec import DecodeError, msgpack

from uiebench.files import write_atomically

_MERGE_ABOVE = 8
_CHECKSUM_BYTES = 8


def append(folder: Path, rows: Mapping[str, Any], stamp: str | None = None) -> None:
    if rows:
        content = msgpack.encode(dict(rows), enc_hook=lambda numpy_value: numpy_value.tolist())
        name = f"{stamp or time.time_ns()}-{uuid4().hex}.msgpack"
        write_atomically(folder / name, xxhash.xxh3_64_digest(content) + content)


class Ledger:
    """Rows are plain data of one type, so reading someone else's store runs no code of theirs."""

    def __init__(self, folder: Path, row_type: Any = Any) -> None:
        self.folder, self._row_type = folder, row_type

    @cached_property
    def rows(self) -> dict[str, Any]:
        """Later rows win. A damaged file's rows are left out, and so are computed again."""
        while True:
            with suppress(FileNotFoundError):  # Another run has just merged them.
                return self._read(self._files())

    def merge(self) -> None:
        """Replaces many files by one."""
        if len(files := self._files()) > _MERGE_ABOVE:
            with suppress(OSError):  # Only time is lost.
                append(self.folder, self._read(files), stamp=files[-1].name.partition("-")[0])
                for file in files:
                    file.unlink(missing_ok=True)

    def add(self, rows: Mapping[str, Any]) -> None:
        self.rows.update(rows)
        append(self.folder, rows)

    def _files(self) -> list[Path]:
        return sorted(file for file in self.folder.glob("*.msgpack") if not file.name.startswith("."))

    def _read(self, files: list[Path]) -> dict[str, Any]:
        rows: dict[str, Any] = {}
        for file in files:
            content = memoryview(file.read_bytes())
            checksum, body = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if checksum == xxhash.xxh3_64_digest(body):
                with suppress(DecodeError):
                    rows |= msgpack.decode(body, type=dict[str, self._row_type])  # type: ignore[name-defined]
        return rows
