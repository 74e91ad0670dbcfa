"""One arm against the others."""

from collections.abc import Iterator

from uiebench.report import words
from uiebench.report.tables.table import Cell, Column, Table, text_column
from uiebench.results.folder import Comparison, ResultsFolder, records
from uiebench.results.study import Verdict

_SAID = {Verdict.HELPS: "better", Verdict.HURTS: "worse", Verdict.UNCLEAR: "tie (unclear)"}


def against_others(results: ResultsFolder, a: str, b: str | None) -> Iterator[Table]:
    """A table for each task score, and one for each dataset's quality metrics."""
    for key, part in results.pairs(a, b).groupby(["dataset", "model", "protocol"], sort=False):
        comparison, rows = Comparison(*map(str, key)), records(part)
        scale, spec = (100, "+.2f") if comparison.model else (1, "+.3f")
        about = results.label(comparison) if comparison.model else f"{comparison.dataset}, image quality"
        yield Table.of(
            f"{about}: {a} against {b or 'the others'}",
            [
                text_column("Metric", [words.metric_label(row["metric"]) for row in rows]),
                text_column("Against", [row["b"] for row in rows]),
                Column(
                    "Delta", [Cell(words.number(scale * row["delta"], spec), row["delta"]) for row in rows]
                ),
                Column(
                    "95% interval",
                    [Cell(words.interval(row["ci_low"], row["ci_high"], scale, spec)) for row in rows],
                ),
                Column(
                    "Verdict",
                    [Cell(_SAID.get(row["verdict"], row["verdict"]), tone=row["verdict"]) for row in rows],
                    numeric=False,
                ),
            ],
            f"Delta is {a} minus the other{', in points' * bool(comparison.model)}.",
            "Intervals are corrected for comparing one arm with all the rest.",
        )
