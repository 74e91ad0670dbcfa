"""Finding files, and pairing them by name."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from uiebench.errors import InputError, abbreviated_list
from uiebench.files import file_names, is_debris
from uiebench.images import SUFFIXES

SPLIT_NAMES = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation", "eval"),
    "test": ("test", "testing"),
}
"""What tools call each split, in any letter case."""


def files_in(folder: Path, suffixes: Collection[str] = SUFFIXES, *, recursive: bool = True) -> list[str]:
    if not folder.is_dir():
        raise InputError(f"{folder}: expected a folder.")
    return file_names(folder, suffixes, recursive=recursive)


def images_in(folder: Path) -> list[str]:
    if not (names := files_in(folder)):
        raise InputError(f"{folder}: there are no images in this folder.")
    return names


def subfolders(folder: Path) -> list[Path]:
    return sorted(each for each in folder.iterdir() if each.is_dir() and not is_debris(each.name))


def child(folder: Path, *names: str) -> Path | None:
    """The first of these relative paths that exists, in any letter case."""
    for name in names:
        first, _, rest = name.partition("/")
        found = _entry(folder, first)
        if found and (found := child(found, rest) if rest else found):
            return found
    return None


def _entry(folder: Path, name: str) -> Path | None:
    if (folder / name).exists():
        return folder / name
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    return next((each for each in entries if each.name.casefold() == name.casefold()), None)


def require(folder: Path, *names: str) -> Path:
    if not (found := child(folder, *names)):
        raise InputError(f"{folder}: expected {' or '.join(names)} in this folder.")
    return found


def stem_of(name: str) -> str:
    """A name without its suffix, but with its folders."""
    return name.rpartition(".")[0]


def base_of(name: str) -> str:
    return name.rpartition("/")[2]


def folded(name: str) -> str:
    # macOS stores accents apart from their letters, and neither it nor Windows minds letter case.
    return unicodedata.normalize("NFC", name).casefold()


class NameIndex:
    """The files below one folder, looked up by stem."""

    def __init__(self, folder: Path, names: Iterable[str]) -> None:
        self.folder = folder
        self.names = list(names)
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for name in self.names:
            self._by_stem[folded(stem_of(name))].append(name)

    def find(self, stem: str) -> str | None:
        """The one file with this stem."""
        found = self._by_stem.get(folded(stem), [])
        if len(found) > 1:
            found = [name for name in found if stem_of(name) == stem] or found
        if len(found) > 1:
            raise InputError(f"{self.folder}: {abbreviated_list(found)} have the same stem. Keep only one.")
        return found[0] if found else None


def check_distinct_stems(folder: Path, names: Iterable[str]) -> None:
    """Two images with one stem would share a label file."""
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(stem_of(name), name)) != name:
            raise InputError(
                f"{folder}: {other} and {name} have the same stem, so their labels cannot be told apart."
            )


def outside(folder: Path, names: list[str], other: Path) -> list[str]:
    """The names below `folder` that do not lie in `other`."""
    if other == folder or not other.is_relative_to(folder):
        return names
    prefix = other.relative_to(folder).as_posix() + "/"
    return [name for name in names if not name.startswith(prefix)]


def folder_of(name: str) -> str:
    return name.rpartition("/")[0]


def names_below_common_folder(paths: list[str]) -> list[str]:
    """Each path without the leading folders that all share."""
    folders = {folder_of(path) for path in paths}
    common = posixpath.commonpath(folders) if folders else ""
    return [path[len(common) :].lstrip("/") for path in paths]
