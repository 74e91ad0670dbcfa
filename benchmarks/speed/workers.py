"""What a second worker gains in enhancing and scoring."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from figures import Figure, Inputs
from generated_study import write_study
from rich.console import Console

from uiebench.runner.flow import run_plan
from uiebench.runner.plan import make_plan
from uiebench.runner.session import open_session
from uiebench.runner.steps.datasets import load_datasets
from uiebench.suite.reader import load_suite
from uiebench.suite.schema import LocalExecutor


def enhancing_seconds(suite: Path, workers: int) -> float:
    """By the clock, to read, enhance and score from an empty store, with the workers' start."""
    loaded = replace(load_suite(suite), executor=LocalExecutor(workers=workers))
    began = time.perf_counter()
    with open_session(loaded, suite.parent / f"store{workers}", Console(quiet=True)) as session:

        async def work() -> None:
            finished = await run_plan(session, make_plan(session, await load_datasets(session)))
            assert not finished.failures, finished.failures

        session.wait_for(work())
    return time.perf_counter() - began


def figures(inputs: Inputs) -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        # Untimed, so that neither run pays for compiling the metrics.
        enhancing_seconds(write_study(Path(folder, "warm"), 5, (32, 24)), 1)
        suite = write_study(Path(folder, "timed"), 384, (320, 240))
        one, two = (enhancing_seconds(suite, workers) for workers in (1, 2))
    yield Figure("two workers, against one", one / two, "x", f"{two:.1f} s against {one:.1f}", at_least=1.8)
