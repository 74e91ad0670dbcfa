"""The files that some code may read, found from the names written in it and in what those lead to."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from uiebench.plugins.scanning import scan_source

_MATLAB = re.compile(r"\.(m|p|mat|mlx|oct|mex\w*)")
_WEIGHTS = (".pth", ".pt", ".pkl", ".ckpt", ".safetensors", ".onnx", ".h5", ".mat", ".npy", ".npz")
_TEXT = frozenset({"", ".py", ".m", ".sh", ".bash", ".r", ".jl", ".pl", ".yaml", ".yml", ".toml", ".json"})
_LONGEST_SCRIPT = 1 << 20
_COMMENT_LINE = re.compile(r"^[ \t]*[#%].*", re.MULTILINE)
_QUOTED = re.compile(r"""'([^'\n]+)'|"([^"\n]+)\"""")
_COMPUTED_IMPORT = re.compile(r"sys\.path|import_module|__import__|spec_from_file_location")


class Scripts:
    """Collects files, from the names that it is given. Where it cannot tell, it takes too many."""

    def __init__(self, directory: Path) -> None:
        self.modules: set[str] = set()
        """Every top-level Python module that is imported, whether it is found here or is installed."""
        self._directory = directory
        self._roots = {directory}
        """Where Python or MATLAB may look for code."""
        self._matlab_words: set[str] = set()
        self._weights: set[str] = set()
        """Bare file names, which code joins to some folder."""
        self._computes_imports = False
        self._named: set[Path] = set()
        self._listings: dict[Path, list[str]] = {}

    def add_argument(self, text: str) -> None:
        """What a program is given: a file or a folder, alone, after `=`, or inside other text."""
        whole = [name for name in (text, text.partition("=")[2]) if name]
        folders = filter(os.path.isdir, self._paths(whole, self._directory))
        # "." and the like say where to work. Their content would be everything, results included.
        self._named |= {folder for folder in folders if not self._directory.is_relative_to(folder)}
        self._add_names([*whole, *_names_in(text)], self._directory)

    def add_matlab(self, code: str) -> None:
        """MATLAB finds a function or a workspace by its bare name, in whatever folders are on its path."""
        self._matlab_words.update(re.findall(r"\w+", code))
        added = " ".join(re.findall(r"\b(?:addpath|cd)\b.*?[;\n]", code + "\n"))
        self.add_search_path(_names_in(added))

    def add_search_path(self, folders: Iterable[str]) -> None:
        paths = self._paths(folders, self._directory)
        self._roots.update(path for path in paths if path.name and os.path.isdir(path))  # noqa: PTH112

    def add_module(self, module: str) -> None:
        self.modules.add(module.partition(".")[0])

    def files(self) -> dict[str, Path]:
        """By their paths from the directory, so that a project can move and keep its results."""
        found: set[Path] = set()
        while new := {*self._named, *self._implied()} - found:
            found |= new
            for path in new:
                self._read(path)
        return {os.path.relpath(path, self._directory): path for path in found}

    def _implied(self) -> Iterator[Path]:
        for root in self._roots:
            # A package counts as a whole, since many choose their parts by name while they run.
            for top in filter(None, self.modules):
                yield from filter(os.path.isfile, [root / f"{top}.py"])
                yield from (Path(file) for file in self._below(root / top) if file.endswith(".py"))
            if self._matlab_words or self._weights or self._computes_imports:
                yield from map(Path, filter(self._is_mentioned, self._below(root)))

    def _is_mentioned(self, file: str) -> bool:
        stem, dot, ending = (name := file.rpartition("/")[2]).rpartition(".")
        return (
            name in self._weights
            or (self._computes_imports and ending == "py")
            or (stem in self._matlab_words and bool(_MATLAB.fullmatch(dot + ending)))
        )

    def _below(self, folder: Path) -> list[str]:
        """Without hidden files and environments."""
        if folder not in self._listings:
            listed = self._listings[folder] = []
            for parent, folders, files in os.walk(folder):
                is_environment = "pyvenv.cfg" in files or "conda-meta" in folders
                folders[:] = [name for name in folders if not (is_environment or name.startswith("."))]
                listed += [f"{parent}/{name}" for name in files if not name.startswith(".")]
        return self._listings[folder]

    def _read(self, file: Path) -> None:
        suffix = file.suffix.lower()
        try:
            if suffix not in _TEXT or file.stat().st_size > _LONGEST_SCRIPT:
                return
            content = file.read_bytes()
        except OSError:
            return  # Whatever runs it reports that.
        code = _COMMENT_LINE.sub("", content.decode(errors="replace"))
        if suffix == ".py" or re.match(rb"#!.*python", content):
            found = scan_source(content, "")
            self._add_names(found.strings, file.parent)
            self.modules.update(module.partition(".")[0] for module in found.modules)
            self._computes_imports |= bool(_COMPUTED_IMPORT.search(code))
        elif suffix or content.startswith(b"#!"):
            self._add_names(_names_in(code), file.parent)
            if suffix == ".m" or mentions_matlab(code):
                self.add_matlab(code)

    def _add_names(self, names: Iterable[str], folder: Path) -> None:
        names = set(names)
        # Path's own test raises on text that is too long.
        files = set(filter(os.path.isfile, self._paths(names, self._directory, folder)))
        self._named |= files
        for root in (file.parent for file in files if file.suffix in {".py", ".m"}):
            self._roots.add(root)
            # A script inside a package imports that package by its name.
            while (root / "__init__.py").is_file() and root.name:
                self._roots.add(root := root.parent)
        there = {file.name for file in files}
        self._weights |= {name.rpartition("/")[2] for name in names if name.endswith(_WEIGHTS)} - there

    @staticmethod
    def _paths(names: Iterable[str], *bases: Path) -> Iterator[Path]:
        for name in names:
            expanded = Path.home() / name[2:] if name.startswith("~/") else name
            yield from (Path(os.path.normpath(base / expanded)) for base in bases)


def mentions_matlab(text: str) -> bool:
    return bool(re.search(r"\b(matlab|octave)", text, re.IGNORECASE))


def _names_in(text: str) -> list[str]:
    return [*re.findall(r"[\w~./+-]+", text), *("".join(quoted) for quoted in _QUOTED.findall(text))]
