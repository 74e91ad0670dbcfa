"""A mark in a file's metadata by which `enhance` knows its own output, and whether it was edited since."""

import mmap
import re
from contextlib import suppress
from pathlib import Path

import xxhash

_PREFIX = b"uiebench:"
BLANK = _PREFIX.decode() + "0" * 16
"""Goes into the metadata, to be filled in once the rest of the file is known."""
ANY = re.compile(r"\s*uiebench:[0-9a-f]{16}")
_PNG_CHECKSUM = 4


def _stamp_for(content: bytearray | mmap.mmap, start: int) -> bytes:
    """Of every other byte, but for those in which a PNG keeps the checksum of the stamp itself."""
    digest = xxhash.xxh3_64()
    with memoryview(content) as view:
        digest.update(view[:start])
        digest.update(view[start + len(BLANK) + _PNG_CHECKSUM :])
    return _PREFIX + digest.hexdigest().encode()


def fill_in(content: bytearray | mmap.mmap) -> None:
    if (start := content.find(BLANK.encode())) >= 0:
        content[start : start + len(BLANK)] = _stamp_for(content, start)


def fill_in_file(path: Path) -> None:
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as content:
        fill_in(content)


def is_ours(path: str) -> bool:
    with (
        suppress(OSError, ValueError),  # A folder, or an empty file.
        Path(path).open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        start = content.find(_PREFIX)
        return start >= 0 and content[start : start + len(BLANK)] == _stamp_for(content, start)
    return False
