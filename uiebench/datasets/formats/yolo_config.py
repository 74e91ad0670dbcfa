"""A YOLO dataset's data.yaml: its classes, and the images of each split."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uiebench.datasets.reading.findings import Findings
from uiebench.datasets.reading.folders import child, files_in
from uiebench.datasets.reading.label_files import read_bytes, read_lines
from uiebench.datasets.reading.locator import Locator
from uiebench.errors import InputError, abbreviated_list
from uiebench.files import suffix_of
from uiebench.suite.yaml_lines import YamlFile

_NULLS = ("", "~", "null", "Null", "NULL", "None")
_USUAL_FOLDERS = {"train": ("train",), "val": ("val", "valid"), "test": ("test",)}
_MOST_CLASSES = 100_000


@dataclass(frozen=True)
class Config:
    path: Path
    values: dict[str, Any]

    def classes(self) -> tuple[str, ...]:
        names, count = self.values.get("names"), self.values.get("nc")
        if count is not None and not (_is_index(count) and int(count) <= _MOST_CLASSES):
            raise InputError(f"{self.path}: `nc` is '{count}', not a number of classes.")
        if names is None and count is not None:
            names = [f"class_{index}" for index in range(int(count))]
        if isinstance(names, dict):
            if not all(map(_is_index, names)) or sorted(map(int, names)) != list(range(len(names))):
                raise InputError(
                    f"{self.path}: the keys of `names` must count from 0, but are {abbreviated_list(names)}."
                )
            names = [names[key] for key in sorted(names, key=int)]
        if not isinstance(names, list) or not names or not all(isinstance(name, str) for name in names):
            raise InputError(f"{self.path}: expected `names`, a list of the classes.")
        if count is not None and int(count) != len(names):
            raise InputError(f"{self.path}: `nc` is {count}, but `names` has {len(names)} classes.")
        if len(set(names) - {""}) < len(names):
            raise InputError(f"{self.path}: each class in `names` needs a name of its own.")
        return tuple(names)

    def sources(self, key: str, findings: Findings) -> list[Path]:
        """A split's folders and list files: those that the file names, else the customary folder."""
        given = self.values.get(key, self.values.get("valid") if key == "val" else None)
        if given is None:
            forms = [form.format(name) for name in _USUAL_FOLDERS[key] for form in ("{}/images", "images/{}")]
            return [found] if (found := self._resolve(*forms)) else []
        entries = given if isinstance(given, list) else [given]
        if not all(isinstance(entry, str) for entry in entries):
            raise InputError(f"{self.path}: `{key}` must be a path or a list of paths.")
        paths = {entry: self._resolve(entry) or self._relocated(entry, findings) for entry in entries}
        for entry in (entry for entry, path in paths.items() if path is None):
            if any(paths.values()):
                raise InputError(f"{self.path}: `{key}` names {entry}, which does not exist.")
            findings.add(
                "missing-split", "Found nothing at {n} path{s} given in data.yaml.", f"{key}: {entry}"
            )
        return [path for path in paths.values() if path]

    def _resolve(self, *entries: str) -> Path | None:
        base = self.path.parent / _native(str(self.values.get("path", ".")))
        places = (folder / _native(entry) for folder in (base, self.path.parent) for entry in entries)
        return next((place.resolve() for place in places if place.exists()), None)

    def _relocated(self, entry: str, findings: Findings) -> Path | None:
        """Roboflow writes `../train/images` for `train/images`, and others their own machine's paths."""
        parts = [part for part in _native(entry).parts if part not in {"..", "/"}]
        # A bare `images` would hold every split.
        endings = ["/".join(parts[start:]) for start in range(len(parts)) if parts[start:] != ["images"]]
        inner = _native(str(self.values.get("path", "."))).name
        if found := child(self.path.parent, *endings, *(f"{inner}/{ending}" for ending in endings)):
            findings.add("relocated", "Found {n} path{s} from data.yaml below its own folder instead.", entry)
        return found


def _is_index(text: object) -> bool:
    return isinstance(text, str) and text.isascii() and text.isdigit()


def _native(written: str) -> Path:
    path = written.strip().replace("\\", "/")
    return Path.home() / path[2:] if path.startswith("~/") else Path(path)


def find_config(folder: Path) -> Path | None:
    if found := child(folder, "data.yaml", "data.yml", "dataset.yaml"):
        return found
    candidates = [folder / name for name in files_in(folder, {".yaml", ".yml"}, recursive=False)]
    described = [path for path in candidates if re.search(rb"(?m)^names\s*:", read_bytes(path))]
    if len(described) > 1:
        raise InputError(
            f"{folder}: {abbreviated_list(each.name for each in described)} could each describe it. "
            f"Give one as `root`."
        )
    return described[0] if described else None


def read_config(root: Path) -> Config:
    if (path := find_config(root) if root.is_dir() else root) is None:
        raise InputError(f"{root}: there is no data.yaml in this folder.")
    values = YamlFile(path, as_text=True).value
    if not isinstance(values, dict):
        raise InputError(f"{path}: expected the keys `train`, `val` and `names`.")
    return Config(path, {str(key).lower(): value for key, value in values.items() if value not in _NULLS})


def images_of(config: Config, sources: list[Path]) -> tuple[list[str], list[tuple[str, str]]]:
    """The images in some folders and list files; then each listed image that is missing, and why."""
    paths, missing = [], []
    for source in sources:
        if source.is_dir():
            paths += [f"{source.as_posix()}/{name}" for name in files_in(source)]
            continue
        if suffix_of(source.name) != ".txt":
            raise InputError(f"{config.path}: {source} is neither a folder nor a .txt list of images.")
        home = config.path.parent
        locator = Locator(home, files_in(home))
        for number, line in read_lines(source):
            if (beside := source.parent / _native(line)).is_file():
                paths.append(Path(os.path.normpath(beside)).as_posix())
            elif name := locator.locate(line):
                paths.append(f"{home.as_posix()}/{name}")
            else:
                missing.append((line, f"{source}, line {number}: there is no image '{line}'."))
    return sorted(set(paths)), missing
