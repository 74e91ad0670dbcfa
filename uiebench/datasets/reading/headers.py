"""Images' sizes and orientations, which a study remembers so that it need not open every file again."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TypeAlias

from uiebench.images import Size, read_header

Header: TypeAlias = tuple[Size, int]
_source: ContextVar[Callable[[Path], Header]] = ContextVar("source", default=read_header)


def header_of(path: Path) -> Header:
    return _source.get()(path)


@contextmanager
def headers_from(source: Callable[[Path], Header]) -> Iterator[None]:
    """For the readers that run inside it. Their parameters are users' options, so it cannot be one."""
    token = _source.set(source)
    try:
        yield
    finally:
        _source.reset(token)
