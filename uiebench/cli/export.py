from pathlib import Path
from typing import Annotated, TypeAlias

import typer

from uiebench.cli.arguments import Cache, DatasetName, SuiteFile

app = typer.Typer(help="Take enhanced images or a trained model out of a study.", no_args_is_help=True)

Arm: TypeAlias = Annotated[
    str, typer.Argument(metavar="ENHANCER", help="One of the suite's enhancers, or raw.")
]
Out: TypeAlias = Annotated[Path, typer.Argument(help="A new or empty folder.")]


@app.command("dataset")
def dataset_command(
    suite: SuiteFile, arm: Arm, out: Out, dataset: DatasetName = None, cache: Cache = None
) -> None:
    """Write an enhancer's images with their labels, in the dataset's own format, to train elsewhere."""
    from uiebench.deploy.export_dataset import export_dataset

    splits, notes = export_dataset(suite, arm, out, dataset=dataset, cache=cache)
    for note in notes:
        typer.echo(note, err=True)
    typer.echo(f"Wrote {out}: " + ", ".join(f"{count} images in {split}" for split, count in splits.items()))


@app.command("model")
def model_command(
    suite: SuiteFile,
    arm: Arm,
    out: Out,
    model: Annotated[str | None, typer.Option(help="Which model, if the suite has several.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    protocol: Annotated[str | None, typer.Option(help="One of the suite's. [default: its first]")] = None,
    dataset: DatasetName = None,
    cache: Cache = None,
) -> None:
    """Write a trained model with its enhancer, options and classes, for `uiebench predict`."""
    from uiebench.deploy.export_model import export_model

    notes = export_model(
        suite, arm, out, model=model, seed=seed, protocol=protocol, dataset=dataset, cache=cache
    )
    for note in notes:
        typer.echo(note, err=True)
    typer.echo(f"Wrote {out}")
