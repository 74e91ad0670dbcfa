"""A results folder, in which only files that uiebench wrote are ever replaced or removed."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from pathlib import Path

import orjson
import xxhash

from uiebench.errors import InputError, abbreviated_list
from uiebench.files import atomic, write_atomically

LEDGER = ".uiebench-files.json"


def folder_name(name: str) -> str:
    """A user's name as one part of a path, on any system."""
    return re.sub(r'[\\/:*?"<>|\x00-\x1f]|^\.', "_", name)


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.touched: set[str] = set()
        """The names that were written, or found up to date, through this object."""
        self._written = _read_ledger(path)  # name -> [key of the inputs, digest of the file]

    def owns(self, name: str) -> bool:
        return name in self._written

    def is_free(self, name: str) -> bool:
        return self.owns(name) or not (self.path / name).exists()

    def adopt(self, names: Iterable[str]) -> None:
        """Takes these files for uiebench's own, in a folder that was copied without its ledger."""
        self._written = {name: ["", ""] for name in names if _is_inside(self.path, name)} | self._written

    def check_free(self, names: Iterable[str]) -> None:
        """Refuses if one of these names is taken by a file of the user's."""
        if taken := [name for name in names if not self.is_free(name)]:
            raise InputError(
                f"{self.path} holds {abbreviated_list(taken)}, which uiebench did not write. "
                "Move it away, or use another folder."
            )

    def is_current(self, name: str, key: str) -> bool:
        """Whether the file was made from inputs with this key and has not changed since."""
        current = self._written.get(name) == [key, self._digest(name)]
        if current:
            self.touched.add(name)
        return current

    def write(self, name: str, writer: Callable[[Path], object], key: str = "") -> Path:
        """Has `writer` make the file, unless `key` is given and the file is current for it."""
        if not (key and self.is_current(name, key)):
            self.check_free([name])
            with atomic(self.path / name) as partial:
                writer(partial)
                # Claimed before it appears, so that an interruption cannot leave an unowned file.
                self._written[name] = [key, xxhash.xxh3_64_hexdigest(partial.read_bytes())]
                self._save()
            self.touched.add(name)
        return self.path / name

    def write_bytes(self, name: str, content: bytes) -> Path:
        return self.write(name, lambda path: path.write_bytes(content), xxhash.xxh3_64_hexdigest(content))

    def write_editable(self, name: str, content: bytes) -> None:
        """For a file that users work on: one that was changed is first renamed to `NAME.edited.SUFFIX`."""
        path, digest = self.path / name, self._digest(name)
        if self.owns(name) and digest not in {
            None,
            self._written[name][1],
            xxhash.xxh3_64_hexdigest(content),
        }:
            spare = (path.with_suffix(f".edited{number or ''}{path.suffix}") for number in count())
            path.rename(next(each for each in spare if not each.exists()))
        self.write_bytes(name, content)

    def copy_all(self, sources: Mapping[str, Path]) -> None:
        """Copies files in under these names. They are claimed all at once, as there may be thousands."""
        self.check_free(sources)
        for name, source in sources.items():
            self._written[name] = ["", xxhash.xxh3_64_hexdigest(source.read_bytes())]
        self._save()
        for name, source in sources.items():
            if not self.is_current(name, ""):
                write_atomically(self.path / name, source.read_bytes())
        self.touched.update(sources)

    def intact(self) -> bool:
        """Whether every file is as it was written."""
        return all(digest == self._digest(name) for name, (_, digest) in self._written.items())

    def remove_untouched(self, keep: tuple[str, ...] = ()) -> None:
        """Removes what an earlier run wrote and this one did not, but for names that start as in `keep`."""
        for name in set(self._written) - self.touched:
            if not name.startswith(keep) and self._written.pop(name)[1] == self._digest(name):
                (self.path / name).unlink()
        self._save()

    def _digest(self, name: str) -> str | None:
        path = self.path / name
        return xxhash.xxh3_64_hexdigest(path.read_bytes()) if path.is_file() else None

    def _save(self) -> None:
        write_atomically(self.path / LEDGER, orjson.dumps(self._written))


def _read_ledger(folder: Path) -> dict[str, list[str]]:
    """A folder from elsewhere may name any file, and is believed only about those inside it."""
    path = folder / LEDGER
    try:
        rows = orjson.loads(path.read_bytes()) if path.exists() else {}
        return {name: [key, digest] for name, (key, digest) in rows.items() if _is_inside(folder, name)}
    except (AttributeError, TypeError, ValueError):
        raise InputError(
            f"{path} is damaged. Delete it: `report` needs none, and `run` can write to another folder."
        ) from None


def _is_inside(folder: Path, name: str) -> bool:
    # The last part may be a link, since replacing or removing a link leaves its target alone.
    path = folder / name
    return path.name != ".." and path.parent.resolve().is_relative_to(folder.resolve())
