"""The unit and the clocks that the areas share."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

import cv2
import numpy as np

from uiebench.images import Image, encode
from uiebench.runner.executors import ONE_THREAD

Item = TypeVar("Item")


def now() -> float:
    """CPU time, which a busy machine disturbs less than the clock. With work on a GPU, the clock."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        torch.cuda.synchronize()
        return time.perf_counter()
    return time.process_time()


def timed(function: Callable[..., Item], *arguments: Any) -> tuple[Item, float]:
    start = now()
    return function(*arguments), now() - start


def seconds_each(function: Callable[[Item], object], items: Iterable[Item]) -> float:
    """The median of a call on one thread."""
    cv2.setNumThreads(1)
    return median(timed(function, item)[1] for item in items)


def decode_seconds(images: Sequence[Image]) -> float:
    """The unit: `cv2.imdecode` of the same photographs as quality-90 JPEGs."""
    files = [np.frombuffer(encode(image, ".jpg", quality=90), np.uint8) for image in images]
    return seconds_each(lambda file: cv2.imdecode(file, cv2.IMREAD_COLOR), files * 3)


def in_decodes(function: Callable[[Image], object], images: Sequence[Image]) -> tuple[float, float]:
    """A warm call in decodes and in seconds. They take turns, so that a busy spell falls on both."""
    function(images[0])
    times = [(seconds_each(function, [image]), decode_seconds([image])) for image in images]
    return median(own / unit for own, unit in times), median(own for own, _ in times)


def wall_seconds(*arguments: object, within: Path | None = None, **environment: str) -> float:
    """Of a new Python process with these arguments, from its start to its exit. It may use every core."""
    variables = {name: value for name, value in os.environ.items() if name not in ONE_THREAD} | environment
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=within, env=variables, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stdout + done.stderr)
    return time.perf_counter() - start


def in_new_process(function: Callable[..., Item], *arguments: Any) -> Item:
    """So that its imports, settings and peak memory are its own."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as process:
        return process.submit(function, *arguments).result()


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
