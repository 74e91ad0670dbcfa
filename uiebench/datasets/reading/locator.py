"""Finding the image that a list or an annotation file names, however its author wrote the path."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from uiebench.datasets.reading.folders import folded, stem_of
from uiebench.errors import InputError, abbreviated_list
from uiebench.files import suffix_of
from uiebench.images import SUFFIXES


class Locator:
    """Takes either slash, any letter case, another suffix or none, and more or fewer leading folders."""

    def __init__(self, folder: Path, names: Iterable[str]) -> None:
        self._folder = folder
        self._names = set(names)

    def locate(self, written: str) -> str | None:
        if written in self._names:
            return written
        parts = [
            part
            for part in written.strip().strip('"').replace("\\", "/").split("/")
            if part not in {"", ".", ".."}
        ]
        path = folded("/".join(parts))
        stem = stem_of(path) if suffix_of(path) in SUFFIXES else path
        found = self._find(stem)
        if len(found) > 1:
            found = [name for name in found if suffix_of(name) == suffix_of(path)] or found
        if len(found) > 1:
            raise InputError(
                f"{self._folder}: '{written}' could be {abbreviated_list(sorted(found))}. "
                f"Give more of its path."
            )
        return found[0] if found else None

    def _find(self, stem: str) -> list[str]:
        whole, endings = self._index
        if found := whole.get(stem) or endings.get(stem):
            return found
        return next((whole[ending] for ending in _endings(stem) if ending in whole), [])

    @cached_property
    def _index(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        whole, endings = defaultdict(list), defaultdict(list)
        for name in self._names:
            stem = folded(stem_of(name))
            whole[stem].append(name)
            for ending in _endings(stem):
                endings[ending].append(name)
        return whole, endings


def _endings(path: str) -> list[str]:
    """A path without its first folder, without its first two, and so on."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(1, len(parts))]
