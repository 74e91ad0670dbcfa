"""A figure as plain data, which is drawn only when that data or the drawing code has changed."""

import os
import re
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeAlias

import orjson
import xxhash

from uiebench.processes import follow
from uiebench.report import words
from uiebench.report.figures.kinds import KINDS
from uiebench.results.folder import ResultsFolder
from uiebench.results.output_folder import OutputFolder

Data: TypeAlias = dict[str, Any]

_HERE = Path(__file__).parent
_FORMATS = ("png", "pdf")
_FIGURES_PER_WORKER = 10
"""Fewer are drawn about as soon as a worker can import its libraries."""
_PLAIN = re.compile(r"[a-z0-9]{1,24}([-_][a-z0-9]{1,12}){0,3}")


@dataclass(frozen=True)
class Figure:
    kind: str
    about: tuple[str, ...]
    """The dataset, and the model and protocol where it depends on them."""
    titles: Sequence[str]
    data: Mapping[str, Any]
    """The keywords of its drawing's `draw`."""

    @property
    def caption(self) -> str:
        return KINDS[self.kind].caption

    @property
    def is_photo(self) -> bool:
        return KINDS[self.kind].drawing == "mosaic"

    def file(self, suffix: str = "png") -> str:
        folder = "figures/photos" if self.is_photo else "figures"
        return f"{folder}/{'--'.join([self.kind, *map(_file_word, self.about)])}.{suffix}"

    @cached_property
    def key(self) -> str:
        return digest([_drawing_code(), KINDS[self.kind].drawing, self.titles, self.data])


def figure(
    results: ResultsFolder,
    kind: str,
    dataset: str,
    model: str = "",
    protocol: str = "",
    key: str = "",
    **data: Any,
) -> Figure:
    """It may be shown alone, so its titles name its data and the question that its protocol answers."""
    subject = ", ".join(filter(None, [results.dataset_label(dataset), model]))
    titles = [f"{KINDS[kind].title}: {subject}", protocol and words.protocol_line(protocol), key]
    return Figure(kind, tuple(filter(None, (dataset, model, protocol))), list(filter(None, titles)), data)


def _file_word(name: str) -> str:
    """A name that any file system takes, and that differs whenever the names do, even only in case."""
    if _PLAIN.fullmatch(name):
        return name
    letters = re.sub(r"[^a-z0-9]+", "-", name.lower())[:24].strip("-")
    return f"{letters}+{xxhash.xxh3_64_hexdigest(name.encode())[:8]}"


def digest(value: Any) -> str:
    """Of plain data, in which a path stands for its file's content."""
    text = orjson.dumps(value, lambda each: xxhash.xxh3_64_hexdigest(each.read_bytes()))
    return xxhash.xxh3_128_hexdigest(text)


@cache
def _drawing_code() -> str:
    imported = [_HERE / "colours.py", _HERE.parent / "words.py"]
    return digest([sorted(_HERE.glob("drawing/*.py")), imported, version("matplotlib"), version("seaborn")])


def write_figures(figures: Sequence[Figure], out: OutputFolder, workers: int) -> None:
    stale = [each for each in figures if not all(out.is_current(each.file(f), each.key) for f in _FORMATS)]
    out.check_free(each.file(form) for each in stale for form in _FORMATS)
    with closing(_drawn(stale, min(workers, len(stale) // _FIGURES_PER_WORKER))) as drawn:
        for each, contents in zip(stale, drawn, strict=True):
            for form, content in zip(_FORMATS, contents, strict=True):
                out.write(each.file(form), partial(Path.write_bytes, data=content), each.key)


def _drawn(figures: Sequence[Figure], workers: int) -> Generator[tuple[bytes, bytes], None, None]:
    if workers < 2:
        yield from map(_draw, figures)
        return
    import loky

    pool = loky.ProcessPoolExecutor(workers, initializer=follow, initargs=(os.getpid(),))
    try:
        # Not `pool.map`, whose cancelled futures make loky's shutdown fail.
        for future in [pool.submit(_draw, each) for each in figures]:
            yield future.result()
    finally:
        pool.shutdown(kill_workers=True)


def _draw(drawn: Figure) -> tuple[bytes, bytes]:
    from uiebench.report.figures.drawing.render import render

    return render(KINDS[drawn.kind].drawing, drawn.titles, drawn.data)
