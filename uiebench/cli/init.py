import shlex
from pathlib import Path
from typing import Annotated

import typer

from uiebench.errors import InputError, abbreviated_list

_ASSUMED = {
    "crowds": "`iscrowd` does not seem to mark real crowds here",
    "bit_depth": "the 16-bit files leave their top bits unused",
}


def command(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DATASET_DIR]", help="[default: synthetic data]")
    ] = None,
    out: Annotated[Path, typer.Option(help="The suite file to write.")] = Path("suite.yaml"),
) -> None:
    """Write a commented suite for your dataset. Without one, it uses drawn scenes."""
    from uiebench.files import printable, write_atomically
    from uiebench.suite.template import starter_suite

    if out.exists():
        raise InputError(f"{out} exists already. Remove it, or choose another --out.")
    name, entry, dataset = "synthetic", {"use": "synthetic"}, None
    if folder is not None:
        from uiebench.datasets.detect.recognise import load_entry, recognise, unused_folders

        entry = recognise(folder)
        name, dataset = printable(folder.resolve().name), load_entry(entry)
        sizes = ", ".join(f"{len(records)} in {split}" for split, records in dataset.splits.items())
        typer.echo(f"Read {name} as `{entry['use']}`: {sizes}.")
        if unused := [f"{where} ({count})" for where, count in unused_folders(folder, dataset).items()]:
            typer.echo(printable(f"- The suite does not use the pictures in: {abbreviated_list(unused)}."))
        if "holdout" in entry:
            typer.echo("- There is no labelled test split, so the suite sets images aside for testing.")
        for key in filter(entry.get, _ASSUMED):
            typer.echo(f"- `{key}: {entry[key]}`, since {_ASSUMED[key]}.")
    write_atomically(out, starter_suite(name, entry, dataset, out.absolute().parent).encode())
    typer.echo(f"Wrote {out}. Next: uiebench run {shlex.quote(str(out))}")
