from pathlib import Path
from typing import Annotated

import typer

from uiebench.cli.arguments import plain_console


def command(
    results: Annotated[Path, typer.Argument(help="A results folder.")],
    a: Annotated[str, typer.Argument(help="An enhancer's name in those results, or raw.")],
    b: Annotated[str | None, typer.Argument(help="Another. [default: each of the others]")] = None,
) -> None:
    """Show whether one enhancer beats another. The task's score and each quality metric are compared."""
    from uiebench.report.formats.terminal import print_table
    from uiebench.report.tables.pairs import against_others
    from uiebench.results.folder import ResultsFolder

    for table in against_others(ResultsFolder(results), a, b):
        print_table(table, plain_console())
