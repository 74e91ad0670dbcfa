import json

import typer


def command() -> None:
    """Print the suite's JSON Schema, for completion and checking in an editor."""
    from uiebench.suite.json_schema import suite_schema

    typer.echo(json.dumps(suite_schema(), indent=1))
