"""A whole study: from a suite file to a results folder."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console

from uiebench.errors import InputError
from uiebench.report.formats import notebook
from uiebench.results import read_table
from uiebench.results.folder import ResultsFolder
from uiebench.results.output_folder import OutputFolder, folder_name
from uiebench.results.study import Failure, Study
from uiebench.runner.costs import measure_costs
from uiebench.runner.flow import restore_examples
from uiebench.runner.output.collect import collect, pictures_at_hand, with_quality
from uiebench.runner.output.manifest import manifest
from uiebench.runner.output.publish import MAIN_FILES, is_published, publish, study_key
from uiebench.runner.precision import run_to_precision
from uiebench.runner.session import Session, open_session
from uiebench.runner.steps.datasets import load_datasets
from uiebench.suite.reader import load_suite
from uiebench.suite.rerun import Rerun


@dataclass(frozen=True)
class Results:
    folder: Path
    failures: tuple[Failure, ...]
    computed: tuple[str, ...]
    """The jobs that the store did not have."""

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        return read_table(self.folder, "leaderboard.csv")

    @cached_property
    def scores(self) -> pd.DataFrame:
        return read_table(self.folder, "scores.csv")

    @cached_property
    def quality(self) -> pd.DataFrame:
        return read_table(self.folder, "quality.csv")

    @property
    def answer(self) -> str:
        """What to use, and how sure that is."""
        return notebook.text(ResultsFolder(self.folder))

    @property
    def figures(self) -> dict[str, notebook.FigureFiles]:
        """By name. A notebook shows each one, and it has the paths `png` and `pdf`."""
        return notebook.figures(self.folder)

    def _repr_html_(self) -> str:
        return notebook.html(ResultsFolder(self.folder))

    def compare(self, a: str, b: str | None = None) -> pd.DataFrame:
        """The rows of `tables/pairs.csv` for the arm `a` against `b`, or against each other arm."""
        return ResultsFolder(self.folder).pairs(a, b)


def run(
    suite: Path | str | Mapping[str, Any],
    *,
    out: Path | str | None = None,
    cache: Path | str | None = None,
    executor: str | None = None,
    console: Console | None = None,
) -> Results:
    """Runs a suite: a file, or a dict with the same keys whose paths start from the working folder.

    Results go to `out`, by default `reports/<name>`, and the store is `cache`.
    A failed job is listed in `failures` and the rest go on; a wrong suite or input raises `InputError`.
    """
    loaded = load_suite(suite, executor=executor)
    folder = OutputFolder(Path(out) if out else Path("reports", folder_name(loaded.name)))
    _check_writable(folder)
    with open_session(loaded, cache, console) as session:
        rerun = Rerun(loaded, folder.path, session.store.root, session.keys.content)
        study, described, key = session.wait_for(_study(session, folder, rerun))
        if key:
            publish(study, described, rerun.files, folder, key)
        return Results(folder.path, study.failures, tuple(dict.fromkeys(session.computed)))


def compute(suite: Path | str | Mapping[str, Any], *, cache: Path | str | None = None) -> Study:
    """Runs a suite's jobs and writes no results: for analyses of your own."""
    with open_session(load_suite(suite), cache) as session:
        return session.wait_for(_study(session, None, None))[0]


async def _study(
    session: Session, out: OutputFolder | None, rerun: Rerun | None
) -> tuple[Study, dict[str, object], str]:
    """The study, its manifest, and the key to publish it under, which is empty if `out` holds it already."""
    plan, finished = await run_to_precision(session, await load_datasets(session))
    costs = await measure_costs(session, finished)

    def describe() -> tuple[Study, dict[str, object], str]:
        study = costs.added_to(collect(session, plan, finished))
        if rerun is None:
            return study, {}, ""
        described = manifest(session, plan, finished, study, rerun)
        return study, described, study_key(session, study, [described, rerun.files], plan, finished)

    study, described, key = describe()
    if out and is_published(out, key):
        key = ""
    else:
        await restore_examples(finished)  # Damaged pictures too, which only reading them shows.
        study, described, key = describe()
        study = replace(with_quality(study, plan, finished), pictures=pictures_at_hand(finished))
    session.executor.close()
    return study, described, key


def _check_writable(out: OutputFolder) -> None:
    """Before the work, not after days of it."""
    out.check_free(MAIN_FILES)
    existing = next(path for path in (out.path.absolute(), *out.path.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(
            f"Cannot write results to {out.path}: {existing} is not a folder that can be written to."
        )
