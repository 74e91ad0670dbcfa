from pathlib import Path
from typing import Annotated

import typer

from uiebench.cli.arguments import Cache, SuiteFile
from uiebench.errors import InputError


def command(
    suite: SuiteFile,
    images: Annotated[str, typer.Option(metavar="A,B", help="Names or stems of images: a row for each.")],
    enhancers: Annotated[str, typer.Option(metavar="A,B", help="A column for each. [default: all]")] = "",
    zoom: Annotated[
        list[str] | None,
        typer.Option(metavar="X,Y,W,H", help="Pixels to enlarge. Give it once, or once for each image."),
    ] = None,
    metric: Annotated[str | None, typer.Option(help="Under each picture. [default: from the suite]")] = None,
    dataset: Annotated[str | None, typer.Option(help="[default: the suite's first]")] = None,
    out: Annotated[Path, typer.Option(help="A .pdf or .png file.")] = Path("grid.pdf"),
    cache: Cache = None,
) -> None:
    """Draw images side by side through each enhancer, for a paper."""
    from uiebench.runner.grid import draw_grid

    zooms = list(map(_box, zoom or ()))
    chosen = _names(enhancers)
    draw_grid(
        suite, _names(images), out, enhancers=chosen, zooms=zooms, metric=metric, dataset=dataset, cache=cache
    )
    typer.echo(f"Figure: {out}")


def _names(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.split(","))))


def _box(text: str) -> tuple[int, int, int, int]:
    try:
        left, top, width, height = map(int, text.split(","))
    except ValueError:
        raise InputError(
            f"--zoom takes the left, top, width and height in whole pixels, not '{text}'."
        ) from None
    return left, top, width, height
