from pathlib import Path
from typing import Annotated

import typer

from uiebench.cli.arguments import Cache, DatasetName, Settings, parse_settings


def command(
    name: Annotated[str, typer.Argument(help="A trainable enhancer, or the name of one in the suite.")],
    suite: Annotated[Path, typer.Option(help="The suite whose dataset it trains on.")] = Path("suite.yaml"),
    dataset: DatasetName = None,
    settings: Settings = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    out: Annotated[
        Path | None, typer.Option(help="For weights, curves and samples. [default: weights/NAME]")
    ] = None,
    cache: Cache = None,
) -> None:
    """Train a learned enhancer on a dataset's training split. It resumes if interrupted."""
    from uiebench.deploy.train_enhancer import train_enhancer

    weights = train_enhancer(
        name, suite, parse_settings(settings), dataset=dataset, seed=seed, out=out, cache=cache
    )
    typer.echo(f"Wrote {weights}")
