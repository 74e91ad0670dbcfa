"""The leaderboards on a terminal. Names are passed as `Text`, so Rich never reads them as markup."""

from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from uiebench.errors import abbreviated_list
from uiebench.report import words
from uiebench.report.answer import Answer, cautions, quality_answer, task_answer
from uiebench.report.tables import leaderboards
from uiebench.report.tables.table import Cell, Table
from uiebench.results.folder import Comparison, ResultsFolder
from uiebench.results.study import Verdict

_TONES = {Verdict.HELPS: "bold blue", Verdict.HURTS: "bold dark_orange3", "failed": "bold red"}
_PLACES = {1: "bold", 2: "underline"}


def print_leaderboard(folder: Path, console: Console) -> None:
    """Prints image quality, and then each comparison with its answer, which is what stays on the screen."""
    results = ResultsFolder(folder)
    for dataset in results.datasets:
        if table := leaderboards.quality(results, dataset):
            print_table(table, console)
    for comparison in results.comparisons:
        print_table(leaderboards.leaderboard(results, comparison), console)
        if others := _exploratory_verdicts(results, comparison):
            console.print(_text(others, "dim"))
        _print_answer(task_answer(results, comparison), console)
    if not results.comparisons:
        _print_answer(quality_answer(results), console)
    if remarks := [*cautions(results), *results.manifest["notes"]]:
        console.print()
        for sentence in remarks:
            console.print(_text(sentence))


def _text(text: str, style: str = "") -> Text:
    return Text(words.printable(text), style)


def _cell(cell: Cell) -> Text:
    return _text(cell.text, _TONES.get(cell.tone) or _PLACES.get(cell.place, ""))


def print_table(table: Table, console: Console) -> None:
    console.print()
    console.print(_text(table.title, "bold"))
    for part in table.parts(console.width):
        shown = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
        for column in part.columns:
            shown.add_column(
                _text(column.title), justify="right" if column.numeric else "left", overflow="fold"
            )
        for row in part.rows:
            if any(cell.text for cell in row[1:]):
                shown.add_row(*map(_cell, row))
        console.print(shown)
        console.print()
    console.print(_text(table.caption, "dim"))


def _print_answer(answer: Answer, console: Console) -> None:
    console.print()
    headline = _text(answer.headline, _TONES.get(answer.tone, "bold"))
    console.print(Text(" ").join([headline, *map(_text, answer.sentences)]))


def _exploratory_verdicts(results: ResultsFolder, comparison: Comparison) -> str:
    found = [
        f"{verdict} on {words.metric_label(metric)}: {abbreviated_list(arms)}"
        for metric in results.overall_metrics(comparison)[1:]
        for verdict in (Verdict.HELPS, Verdict.HURTS)
        if (
            arms := [
                arm for arm, row in results.scores[comparison][metric].items() if row["verdict"] == verdict
            ]
        )
    ]
    return f"Exploratory verdicts: {'; '.join(found)}." if found else ""
