"""Arguments that several commands share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

from uiebench.errors import InputError

if TYPE_CHECKING:
    from rich.console import Console

SuiteFile: TypeAlias = Annotated[
    Path, typer.Argument(metavar="SUITE", help="A suite file.", show_default=False)
]
Cache: TypeAlias = Annotated[
    Path | None, typer.Option(help="The store. [default: .uiebench beside the suite]")
]
ExecutorName: TypeAlias = Annotated[
    str | None, typer.Option(help="local, ray or slurm, in place of the suite's.")
]
Settings: TypeAlias = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="An option, as in a suite. Repeatable.")
]
Plugins: TypeAlias = Annotated[list[Path] | None, typer.Option("--plugin", help="A plugin file. Repeatable.")]
BitDepth: TypeAlias = Annotated[
    int | None,
    typer.Option(min=8, max=16, help="The bits that the camera fills in 16-bit files, such as 12."),
]
WorkerCount: TypeAlias = Annotated[
    int | None,
    typer.Option("--workers", min=1, help="Processes. [default: one for each core, or one for a GPU]"),
]
Crf: TypeAlias = Annotated[
    int, typer.Option(min=0, max=51, help="A video's compression. Lower keeps more detail, in a larger file.")
]
DEFAULT_CRF = 18
Source: TypeAlias = Annotated[
    Path, typer.Argument(metavar="IN", help="An image, a folder of images or a video.")
]
DatasetName: TypeAlias = Annotated[str | None, typer.Option(help="Which dataset, if the suite has several.")]


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    from ruamel.yaml import YAML, YAMLError

    options = {}
    for setting in settings or ():
        key, equals, text = setting.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not '{setting}'.")
        try:
            options[key.strip()] = YAML(typ="safe").load(text)
        except YAMLError:
            raise InputError(f"--set {setting}: the value is not valid YAML. Put it in quotes.") from None
    return options


def plain_console() -> "Console":
    """Prints text as it is, whatever brackets or colons users' names hold."""
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False)


def without_blas_threads() -> None:
    """For a command that forks a worker for each core. NumPy reads this only when first imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
