"""Working through a file or a folder of images on every core."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import cv2
import typer
from loky import cpu_count
from rich.console import Console
from rich.progress import track

from uiebench.errors import InputError, explain
from uiebench.images import find_images
from uiebench.plugins.configuring import ConfiguredPlugin

Item = TypeVar("Item")
Value = TypeVar("Value")


def named_images(source: Path) -> Mapping[str, Path]:
    """By path below the folder."""
    if not source.exists():
        raise InputError(f"{source} does not exist.")
    if not source.is_dir():
        return {source.name: source}
    if not (files := find_images(source)):
        raise InputError(f"{source} holds no images.")
    return {file.relative_to(source).as_posix(): file for file in files}


class Attempts:
    """Goes on past a file that fails, and sets the exit status at the end."""

    def __init__(self, entries: Sequence[ConfiguredPlugin]) -> None:
        # Built-in functions release the interpreter lock and hold no state. Others may do either.
        built_in = ("uiebench.quality.", "uiebench_enhancers.classical.")
        self._threads = (
            cpu_count() if all(str(entry.spec.code).startswith(built_in) for entry in entries) else 1
        )
        self._status = 0

    def map(
        self, work: Callable[[Item], Value], items: Sequence[Item], describe: Callable[[Item], str]
    ) -> Iterator[Value]:
        def attempt(item: Item) -> list[Value]:
            try:
                return [work(item)]
            except Exception as error:
                self._status = max(self._status, 2 if isinstance(error, InputError) else 1)
                message, name = explain(error), describe(item)
                print(f"Error: {message if name in message else f'{name}: {message}'}", file=sys.stderr)
                return []

        if len(items) > 1 and self._threads > 1:
            cv2.setNumThreads(1)
        console = Console(stderr=True)
        pool = ThreadPoolExecutor(self._threads)
        try:
            done = pool.map(attempt, items)
            for values in track(
                done, "", len(items), console=console, transient=True, disable=not console.is_terminal
            ):
                yield from values
        finally:
            pool.shutdown(cancel_futures=True)

    def exit(self) -> None:
        raise typer.Exit(self._status)
