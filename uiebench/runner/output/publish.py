"""Writing a study's tables and report, unless they are there already."""

from pathlib import Path
from typing import Any

import orjson
import pandas as pd

from uiebench.plugins.scanning import module_path
from uiebench.results.output_folder import OutputFolder
from uiebench.results.study import MANIFEST, Study
from uiebench.runner.flow import Finished
from uiebench.runner.session import Session

MAIN_FILES = (
    MANIFEST,
    "scores.csv",
    "quality.csv",
    "leaderboard.csv",
    "leaderboard.md",
    "leaderboard.tex",
    "index.html",
)
_STAMP = ".complete"


def study_key(session: Session, study: Study, manifest: dict[str, Any], finished: Finished) -> str:
    """Of everything that the tables and the report are made from, their code included."""
    code = map(module_path, ("uiebench.analysis", "uiebench.report", "uiebench.quality", "uiebench.results"))
    return session.keys.of(
        manifest,
        [path.parent for path in code if path],
        pd.util.hash_pandas_object(study.quality).to_numpy(),
        [(trial.counts.parent.name, trial.fixed) for trial in study.trials],
        [each.key(branch.data.tested) for branch in finished.branches for each in branch.versions],
        [
            record.group
            for dataset in study.datasets.values()
            for split in dataset.splits.values()
            for record in split
        ],
    )


def is_published(out: OutputFolder, key: str) -> bool:
    return out.is_current(_STAMP, key) and out.intact()


def publish(study: Study, manifest: dict[str, Any], out: OutputFolder, key: str) -> None:
    from uiebench.analysis.examples import write_examples
    from uiebench.analysis.tables import write_tables
    from uiebench.report.build import write_report

    out.write(_STAMP, Path.touch, "unfinished")
    write_tables(study, out)
    write_examples(study, out)
    out.write_bytes(MANIFEST, orjson.dumps(manifest, option=orjson.OPT_INDENT_2))
    # The report reads the folder, so an earlier run's tables must be gone first.
    out.remove_untouched(keep=("figures/", "index.html", "leaderboard."))
    write_report(out, study.workers)
    out.remove_untouched()
    out.write(_STAMP, Path.touch, key)
