"""Which tables the Markdown and LaTeX files hold."""

from uiebench.report.tables import analyses, leaderboards, pairs
from uiebench.report.tables.table import Table
from uiebench.results.folder import ResultsFolder


def printed_sections(results: ResultsFolder) -> list[tuple[str, list[Table]]]:
    comparisons, datasets = results.comparisons, results.datasets
    sections = {
        "Leaderboards": [leaderboards.leaderboard(results, each) for each in comparisons],
        "Image quality": [table for each in datasets for table in leaderboards.qualities(results, each)],
        "Against each other": [
            table for arm in pairs.contenders(results) for table in pairs.against_others(results, arm, None)
        ],
        "Sweeps": [analyses.sweep(results, swept, each) for swept in results.sweeps for each in datasets],
        "Scores side by side": [leaderboards.side_by_side(results, each) for each in results.studies()],
        "Classes": [table for each in comparisons for table in leaderboards.per_class(results, each)],
        "Cost": [analyses.cost(results, each) for each in datasets],
        "Other metrics": [table for each in comparisons for table in leaderboards.exploratory(results, each)],
    }
    return [(heading, kept) for heading, tables in sections.items() if (kept := list(filter(None, tables)))]
