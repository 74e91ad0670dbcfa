import json

import typer


def command() -> None:
    """Print the JSON Schema of suites. An editor uses it to complete and check them."""
    from uiebench.suite.json_schema import suite_schema

    typer.echo(json.dumps(suite_schema(), indent=1))
