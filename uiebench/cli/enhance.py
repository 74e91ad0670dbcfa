from pathlib import Path
from typing import Annotated

import typer

from uiebench.cli.arguments import Plugins, Settings, parse_settings
from uiebench.errors import InputError


def command(
    name: Annotated[str, typer.Argument(help="An enhancer; see `uiebench list enhancers`.")],
    source: Annotated[Path, typer.Argument(metavar="IN", help="An image, or a folder of images.")],
    target: Annotated[
        Path, typer.Argument(metavar="OUT", help="An image, or a folder for PNGs of the same stems.")
    ],
    settings: Settings = None,
    plugins: Plugins = None,
) -> None:
    """Enhance a file or a folder."""
    from uiebench.cli.files import Attempts
    from uiebench.files import write_atomically
    from uiebench.images import encode, read_image
    from uiebench.plugins import registry
    from uiebench.plugins.calling import Enhancer
    from uiebench.plugins.configuring import configure
    from uiebench.plugins.local import specs_of

    entry = configure(registry.find("enhancer", name, specs_of(plugins or [])), parse_settings(settings))
    pairs, enhancer, attempts = _pairs(source, target), Enhancer(entry), Attempts([entry])

    def enhance(batch: list[tuple[Path, Path]]) -> int:
        for (_, path), image in zip(batch, enhancer([read_image(path) for path, _ in batch]), strict=True):
            write_atomically(path, encode(image, path.suffix))
        return len(batch)

    batches = [
        pairs[start : start + enhancer.batch_size] for start in range(0, len(pairs), enhancer.batch_size)
    ]
    written = sum(attempts.map(enhance, batches, lambda batch: str(batch[0][0])))
    typer.echo(
        f"Wrote {written} of {len(pairs)} to {target}"
        if source.is_dir() or not written
        else f"Wrote {pairs[0][1]}"
    )
    attempts.exit()


def _pairs(source: Path, target: Path) -> list[tuple[Path, Path]]:
    """Each input with its output, none of which is an input or another's output."""
    from uiebench.cli.files import named_images
    from uiebench.images import SUFFIXES

    images = named_images(source)
    if source.is_dir() or target.is_dir() or not target.suffix:
        if target.is_file():
            raise InputError(f"{target} is a file, but the output is a folder.")
        if source.is_dir() and target.resolve() == source.resolve():
            raise InputError(f"{target} is the input folder. Choose another, so that no original is lost.")
        # Outputs of an earlier call may lie inside the input folder.
        inside = source.is_dir() and target.resolve().is_relative_to(source.resolve())
        inputs = {
            name: path
            for name, path in images.items()
            if not (inside and path.resolve().is_relative_to(target.resolve()))
        }
        pairs = [(path, (target / name).with_suffix(".png")) for name, path in inputs.items()]
    elif target.suffix.lower() in SUFFIXES:
        pairs = [(source, target)]
    else:
        raise InputError(f"{target}: cannot write '{target.suffix}' files. Use .png, which loses nothing.")
    originals = {path.resolve() for path, _ in pairs}
    writers: dict[Path, Path] = {}
    for path, output in pairs:
        if output.resolve() in originals:
            raise InputError(f"{output} is an input. Choose another output, so that no original is lost.")
        if writers.setdefault(output, path) != path:
            raise InputError(f"{writers[output]} and {path} would both be written to {output}. Rename one.")
    return pairs
