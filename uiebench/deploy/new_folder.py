"""A folder of outputs that replaces nothing, and is either whole or absent."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from uiebench.errors import InputError, abbreviated_list
from uiebench.files import PARTIAL_PREFIX, is_debris


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A hidden folder to write into, whose contents move up into `path` if the block succeeds."""
    if (existed := path.exists()) and not path.is_dir():
        raise InputError(f"{path} is a file, but the output is a folder.")
    if held := sorted(each.name for each in path.glob("*") if not is_debris(each.name)):
        raise InputError(f"{path} holds {abbreviated_list(held)}. Choose a new or empty folder.")
    path.mkdir(parents=True, exist_ok=True)
    partial = Path(mkdtemp(prefix=PARTIAL_PREFIX, dir=path))
    try:
        yield partial
        for each in list(partial.iterdir()):
            each.rename(path / each.name)
    finally:
        shutil.rmtree(partial)
        if not existed:
            with suppress(OSError):  # Unless it is still empty.
                path.rmdir()
