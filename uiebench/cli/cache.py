from pathlib import Path
from typing import Annotated

import typer

from uiebench.errors import InputError


def command(
    action: Annotated[
        str | None, typer.Argument(metavar="[prune]", help="Frees pixels and training arrays.")
    ] = None,
    cache: Annotated[Path, typer.Option(help="The store.")] = Path(".uiebench"),
    weights: Annotated[
        bool, typer.Option("--weights", help="Prune trained weights and checkpoints too.")
    ] = False,
    everything: Annotated[bool, typer.Option("--all", help="Prune everything, scores included.")] = False,
) -> None:
    """Show what the store holds, or free space. Nothing that a running study needs is removed."""
    from rich.filesize import decimal

    from uiebench.store.entries import BULK, SHELVES, Shelf, Store, is_store, size_of

    if action not in (None, "prune"):
        raise InputError(
            f"`uiebench cache` takes nothing or `prune`, not '{action}'. Name a store with --cache."
        )
    if not is_store(cache):
        raise InputError(
            f"There is no store at {cache}. A suite keeps its own in .uiebench beside it; see --cache."
        )
    store = Store(cache)
    if action:
        trained: tuple[Shelf, ...] = ("weights", "checkpoints") if weights else ()
        typer.echo(f"Freed {decimal(store.prune(SHELVES if everything else (*BULK, *trained)))}.")
    sizes = {shelf: sum(map(size_of, store.entries(shelf))) for shelf in SHELVES}
    for shelf, size in sizes.items():
        typer.echo(f"{shelf:<12} {len(store.entries(shelf)):>6} entries {decimal(size):>11}")
    typer.echo(f"{'total':<27} {decimal(sum(sizes.values())):>11}")
