"""Which tables the Markdown and LaTeX files hold."""

from uiebench.report.tables import analyses, leaderboards
from uiebench.report.tables.table import Table
from uiebench.results.folder import ResultsFolder


def printed_sections(results: ResultsFolder) -> list[tuple[str, list[Table]]]:
    comparisons, datasets = results.comparisons, results.datasets
    sections = {
        "Leaderboards": [leaderboards.leaderboard(results, each) for each in comparisons],
        "Image quality": [leaderboards.quality(results, each) for each in datasets],
        "Scores side by side": [leaderboards.side_by_side(results, each) for each in results.studies()],
        "Classes": [table for each in comparisons for table in leaderboards.per_class(results, each)],
        "Cost": [analyses.cost(results, each) for each in datasets],
        "Other metrics": [table for each in comparisons for table in leaderboards.exploratory(results, each)],
    }
    return [(heading, kept) for heading, tables in sections.items() if (kept := list(filter(None, tables)))]
