import shlex
from pathlib import Path
from typing import Annotated

import typer

from uiebench.errors import InputError


def command(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DATASET_DIR]", help="[default: synthetic data]")
    ] = None,
    out: Annotated[Path, typer.Option(help="The suite file to write.")] = Path("suite.yaml"),
) -> None:
    """Write a commented suite for your dataset, or for the synthetic one."""
    from uiebench.files import write_atomically
    from uiebench.suite.template import starter_suite

    if out.exists():
        raise InputError(f"{out} exists already. Remove it, or choose another --out.")
    name, entry, dataset = "synthetic", {"use": "synthetic"}, None
    if folder is not None:
        from uiebench.datasets.detect.recognise import recognise
        from uiebench.plugins import registry
        from uiebench.plugins.configuring import configure

        name, entry = folder.resolve().name, recognise(folder)
        options = {key: value for key, value in entry.items() if key != "use"}
        dataset = configure(registry.find("dataset", entry["use"]), options).call()
    write_atomically(out, starter_suite(name, entry, dataset, out.absolute().parent).encode())
    typer.echo(f"Wrote {out}. Next: uiebench run {shlex.quote(str(out))}")
