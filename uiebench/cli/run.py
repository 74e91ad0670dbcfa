from pathlib import Path
from typing import Annotated

import typer

from uiebench.cli.arguments import Cache, ExecutorName, SuiteFile, plain_console
from uiebench.cli.pipes import outliving_the_reader


def command(
    suite: SuiteFile,
    out: Annotated[Path | None, typer.Option(help="The results folder. [default: reports/<name>]")] = None,
    cache: Cache = None,
    executor: ExecutorName = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the jobs, with time and disk, and stop.")
    ] = False,
) -> None:
    """Run a study: enhance, score, train, test and report."""
    console = plain_console()
    if dry_run:
        from uiebench.cli.estimate import print_estimate
        from uiebench.runner.estimate import estimate

        print_estimate(estimate(suite, cache=cache, executor=executor), console)
        return

    from uiebench.report.formats.terminal import print_leaderboard
    from uiebench.runner.run import run

    with outliving_the_reader():
        try:
            results = run(suite, out=out, cache=cache, executor=executor)
        except KeyboardInterrupt:
            typer.echo("Stopped. Finished work is kept; run the same command to go on.", err=True)
            raise typer.Exit(130) from None
        print_leaderboard(results.folder, console)
        for job, message in dict.fromkeys((failure.job, failure.message) for failure in results.failures):
            typer.echo(f"Failed: {job}: {message}", err=True)
        console.print(f"Report: {results.folder / 'index.html'}", soft_wrap=True)
    raise typer.Exit(1 if results.failures else 0)
