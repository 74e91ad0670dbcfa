"""Keys: digests of everything that can change a result. A path stands for its content."""

import os
import pickle
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson
import xxhash
from msgspec import DecodeError, msgpack
from pydantic import BaseModel

from uiebench.files import walk, write_atomically
from uiebench.results.output_folder import LEDGER

# A file changed this recently could change again within one tick of its file system's clock.
_SETTLED_NS = 2 * 10**9


def file_digest(path: Path | str) -> str:
    digest = xxhash.xxh3_128()
    with open(path, "rb") as file:  # noqa: PTH123 (called for every image; a Path costs more than the stat)
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


class Keys:
    """Makes keys, and remembers file digests between runs for as long as a file is untouched."""

    def __init__(self, memory: Path) -> None:
        self._memory = memory
        self._digests: dict[str, tuple[tuple[int, ...], str]] = {}
        self._learnt = False
        with suppress(OSError, DecodeError, UnicodeError):  # Absent or damaged: the files are read again.
            self._digests = msgpack.decode(memory.read_bytes(), type=dict[str, tuple[tuple[int, ...], str]])

    def of(self, *parts: Any) -> str:
        options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
        return xxhash.xxh3_128_hexdigest(orjson.dumps(parts, default=self._plain, option=options))

    def _plain(self, value: Any) -> Any:
        if isinstance(value, Path):
            return self.content(value)
        if isinstance(value, BaseModel):
            return dict(value)
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)
        if isinstance(value, bytes):
            return xxhash.xxh3_128_hexdigest(value)
        return value.tolist() if hasattr(value, "tolist") else pickle.dumps(value)

    def content(self, path: Path | str) -> str:
        """The digest of a file, or of the files in a folder with their names."""
        name = os.fspath(path)
        try:
            status = os.stat(name)  # noqa: PTH116
            if stat.S_ISDIR(status.st_mode):
                return self.of([(os.fsencode(file.relative_to(name)), file) for file in _files_under(name)])
            if not stat.S_ISREG(status.st_mode):
                return "not a file"  # Reading a pipe or a device might never end.
            stamp = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
            known = self._digests.get(name)
            if known and known[0] == stamp:
                return known[1]
            digest = file_digest(name)
        except OSError as error:
            return f"unreadable: {error.strerror}"  # Whatever reads it reports it.
        if time.time_ns() - status.st_ctime_ns > _SETTLED_NS and name.isprintable():
            self._digests[name], self._learnt = (stamp, digest), True
        return digest

    def save(self) -> None:
        if self._learnt:
            with suppress(OSError, OverflowError):  # Only time is lost.
                write_atomically(self._memory, msgpack.encode(self._digests))
            self._learnt = False


def _files_under(folder: str) -> list[Path]:
    """Without hidden files, bytecode and uiebench's results, which change at every run."""
    found = []
    for parent, folders, files in walk(folder):
        is_results = LEDGER in files and parent != folder
        folders[:] = [name for name in folders if not (is_results or name.startswith((".", "__pycache__")))]
        found += [Path(parent, name) for name in files if not (is_results or name.startswith("."))]
    return sorted(found)
