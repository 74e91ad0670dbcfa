import csv
import math
import sys
from pathlib import Path
from typing import Annotated

import typer

from uiebench.cli.arguments import Plugins
from uiebench.errors import InputError


def command(
    source: Annotated[Path, typer.Argument(metavar="IN", help="An image, or a folder of images.")],
    metrics: Annotated[
        str, typer.Option(help="Names, with a variant if you like: uiqm:matlab.")
    ] = "uiqm,uciqe,ccf,entropy",
    table: Annotated[Path | None, typer.Option("--csv", help="Write the scores here too.")] = None,
    references: Annotated[
        Path | None, typer.Option(help="Clean images of the same stems, for psnr and ssim.")
    ] = None,
    plugins: Plugins = None,
) -> None:
    """Score a file or a folder with quality metrics."""
    from uiebench.cli.files import Attempts, named_images
    from uiebench.images import read_image
    from uiebench.plugins import registry
    from uiebench.plugins.calling import Metric
    from uiebench.plugins.configuring import configure
    from uiebench.plugins.local import specs_of

    local, entries = specs_of(plugins or []), []
    for asked in dict.fromkeys(filter(None, map(str.strip, metrics.split(",")))):
        name, options = registry.split_variant(asked, {})
        entries.append(configure(registry.find("metric", name, local), options, name=asked))
    if not entries:
        raise InputError("--metrics names no metric. See `uiebench list metrics`.")
    if references is None and (compared := [entry.name for entry in entries if entry.spec.needs_reference]):
        raise InputError(f"{compared[0]} compares with a clean image. Give --references.")
    if table and table.exists() and table.suffix.lower() != ".csv":
        raise InputError(f"{table} exists and is not a .csv file.")
    images, scorers, attempts = named_images(source), [Metric(entry) for entry in entries], Attempts(entries)
    clean = (
        {Path(name).with_suffix(""): path for name, path in named_images(references).items()}
        if references
        else {}
    )

    def score(name: str) -> tuple[str, list[float]]:
        image, path = read_image(images[name]), clean.get(Path(name).with_suffix(""))
        path = references if references and references.is_file() else path
        reference = read_image(path) if path else None
        return name, [scorer(image, reference) for scorer in scorers]

    rows = list(attempts.map(score, list(images), lambda name: str(images[name])))
    if table:
        _write_csv(table, [entry.name for entry in entries], rows)
    _print([entry.full_name for entry in entries], rows, every_row=table is None)
    attempts.exit()


def _write_csv(path: Path, columns: list[str], rows: list[tuple[str, list[float]]]) -> None:
    from uiebench.files import atomic
    from uiebench.results.csv import as_text

    with atomic(path) as partial, partial.open("w", newline="", encoding="utf-8", errors="replace") as file:
        cells = (
            [as_text(name), *("" if math.isnan(each) else each for each in values)] for name, values in rows
        )
        csv.writer(file, lineterminator="\n").writerows([["image", *map(as_text, columns)], *cells])


def _print(columns: list[str], rows: list[tuple[str, list[float]]], *, every_row: bool) -> None:
    defined = [
        [values[index] for _, values in rows if not math.isnan(values[index])]
        for index in range(len(columns))
    ]
    shown = rows if every_row or len(rows) == 1 else []
    if len(rows) > 1:
        shown = [
            *shown,
            (f"mean of {len(rows)}", [sum(each) / len(each) if each else math.nan for each in defined]),
        ]
    lines = [
        ["image", *columns],
        *([name, *("-" if math.isnan(each) else f"{each:.4f}" for each in values)] for name, values in shown),
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for name, *cells in lines:
        typer.echo("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]))
    for column, values in zip(columns, defined, strict=True):
        if len(values) < len(rows):
            print(f"{column} is undefined for {len(rows) - len(values)} of {len(rows)}.", file=sys.stderr)
