"""What the runner itself costs as a study grows, in CPU time and memory."""

import resource
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from figures import Figure, Inputs, growth
from generated_study import write_study
from timing import in_new_process, peak_megabytes


class Usage(NamedTuple):
    """In CPU seconds, imports included."""

    coordinator: float
    workers: float
    megabytes: float


def usage() -> Usage:
    own, workers = resource.getrusage(resource.RUSAGE_SELF), resource.getrusage(resource.RUSAGE_CHILDREN)
    return Usage(own.ru_utime + own.ru_stime, workers.ru_utime + workers.ru_stime, peak_megabytes())


def whole_run(suite: Path, is_idle: bool) -> Usage:
    from rich.console import Console

    import uiebench

    results = uiebench.run(suite, out=suite.parent / "out", console=Console(quiet=True))
    assert not results.failures, results.failures
    assert bool(results.computed) != is_idle
    return usage()


def planning(suite: Path) -> Usage:
    """From the suite file to knowing which jobs the store has."""
    from uiebench.runner.plan import make_plan
    from uiebench.runner.session import open_session
    from uiebench.runner.steps.datasets import load_datasets
    from uiebench.suite.reader import load_suite

    with open_session(load_suite(suite)) as session:
        plan = make_plan(session, session.wait_for(load_datasets(session)))
        assert all(branch.is_finished() for branch in plan.branches)
    return usage()


def runs(images: int) -> tuple[Usage, Usage, Usage]:
    """The first run, one with nothing to do, and its planning alone."""
    with TemporaryDirectory() as folder:
        models = [{"use": "colours", "size": 16, "steps": 20}]
        suite = write_study(Path(folder), images, (32, 24), models=models, seeds=2)
        first, idle = (in_new_process(whole_run, suite, is_idle) for is_idle in (False, True))
        return first, idle, in_new_process(planning, suite)


def figures(inputs: Inputs) -> Iterator[Figure]:
    (small, small_idle, _), (large, idle, planned) = runs(1400), runs(14_000)
    yield growth("a first run's coordinator, 1,400 to 14,000 images", small.coordinator, large.coordinator)
    yield growth("a first run's workers, 1,400 to 14,000 images", small.workers, large.workers)
    yield Figure("the coordinator at 14,000 images", large.megabytes, "MB", at_most=1000)
    yield Figure("planning at 14,000 images", planned.coordinator, "s", at_most=5)
    yield Figure("a run with nothing to do, 1,400 images", small_idle.coordinator, "s", at_most=3)
    yield Figure("a run with nothing to do, 14,000 images", idle.coordinator, "s", at_most=3)
