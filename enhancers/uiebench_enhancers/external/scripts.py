"""The scripts that a program may run. What another process reads cannot be watched."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_SCRIPTS = frozenset({".py", ".m", ".sh", ".bash", ".r", ".jl", ".pl"})
_ADD_PATH = re.compile(r"\baddpath\b([^;\n]*)")
_COMMENT_LINE = re.compile(r"^[ \t]*[#%].*", re.MULTILINE)


def scripts_reached(
    command: str, named: Iterable[Path], directory: Path, searched: Iterable[str]
) -> set[Path]:
    """Those whose name is a word in the command, in a `named` script, or in one that is reached so.

    Languages differ in how they call another file, but all of them write its name. Scripts are looked for
    below `directory`, beside named ones, and on the `searched` paths and MATLAB's.
    """
    reached = {path for path in named if path.suffix.lower() in _SCRIPTS}
    code, by_name = "\n".join([command, *map(_code_of, reached)]), defaultdict(set)
    listed: set[Path] = set()
    while True:
        added = [text for call in _ADD_PATH.findall(code) for text in re.findall(r"[^'\"(),;\s]+", call)]
        folders = {
            directory,
            *(directory / each for each in (*searched, *added)),
            *(each.parent for each in reached),
        }
        for folder in sorted(Path(os.path.normpath(each)) for each in folders):
            if folder.name and listed.isdisjoint([folder, *folder.parents]):
                listed.add(folder)
                for script in _scripts_below(folder):
                    by_name[script.parent.name if script.stem == "__init__" else script.stem].add(script)
        words = {*re.findall(r"\w+", code), *re.findall(r"[\w-]+", code)}
        if not (
            new := {script for name, each in by_name.items() if {*name.split()} <= words for script in each}
            - reached
        ):
            return reached
        reached |= new
        code = "\n".join([code, *map(_code_of, new)])


def _scripts_below(folder: Path) -> Iterator[Path]:
    """Without hidden files and environments."""
    for parent, folders, files in os.walk(folder):
        is_environment = "pyvenv.cfg" in files or "conda-meta" in folders
        folders[:] = [name for name in folders if not (is_environment or name.startswith("."))]
        yield from (Path(parent, name) for name in files if name[name.rfind(".") :].lower() in _SCRIPTS)


def _code_of(script: Path) -> str:
    with suppress(OSError):  # Whatever runs it reports that.
        return _COMMENT_LINE.sub("", script.read_text(errors="replace"))
    return ""
