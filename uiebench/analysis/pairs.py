"""Each arm against each other one: on the task's primary metric, and on every quality metric."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import permutations
from typing import Any

import pandas as pd

from uiebench.analysis.comparison import KEY, Comparison, quality_by_arm
from uiebench.analysis.noise import FIXED
from uiebench.analysis.resampling import draw_images
from uiebench.analysis.verdicts import Difference, Judge
from uiebench.results.study import Study, Verdict

COLUMNS = (*KEY, "metric", "a", "b", "delta", "ci_low", "ci_high", "verdict")
_OPPOSITE: dict[Verdict | None, Verdict] = {Verdict.HELPS: Verdict.HURTS, Verdict.HURTS: Verdict.HELPS}


def task_rows(comparison: Comparison) -> Iterator[dict[str, Any]]:
    judge = comparison.judge(comparison.metric)
    return (comparison.key | row for row in _rows(judge.arms, partial(comparison.difference, judge)))


def quality_rows(study: Study, quality: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Paired over the tested images on which every arm's score is defined."""
    for name, dataset in study.datasets.items():
        draw = draw_images(dataset.tested)
        by_arm = quality_by_arm(study, quality, name, [record.name for record in dataset.tested])
        for metric in (*study.metrics, "q_index"):
            values = pd.DataFrame({arm: each[metric] for arm, each in by_arm.items()}).dropna(
                axis=1, how="all"
            )
            shared = values.notna().all(axis=1).to_numpy()
            if values.shape[1] < 2 or not shared.any():
                continue
            means = draw.means(values.to_numpy(), shared)
            judge = Judge(
                {str(arm): {FIXED: each} for arm, each in zip(values, means.T, strict=True)},
                draw.sampling(shared),
            )
            for row in _rows(judge.arms, judge.between):
                if metric in study.lower_is_better:
                    row["verdict"] = _OPPOSITE.get(row["verdict"], row["verdict"])
                yield {"dataset": name, "metric": metric} | row


def _rows(arms: Iterable[Any], between: Callable[[str, str], Difference]) -> Iterator[dict[str, Any]]:
    for a, b in permutations(arms, 2):
        found = between(a, b)
        yield {"a": a, "b": b} | {column: getattr(found, column) for column in COLUMNS[-4:]}
