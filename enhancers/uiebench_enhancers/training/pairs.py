"""An enhancer's training data: each raw image with the reference that it should become."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uiebench.errors import InputError, abbreviated_list
from uiebench.images import Size, find_images, read_image, resize
from uiebench.plugins import TrainSplit
from uiebench.plugins.arrays import stacked


class Pairs(NamedTuple):
    """Each is N x height x width x 3."""

    raw: NDArray[np.uint8]
    references: NDArray[np.uint8]


def read_pairs(train: TrainSplit, folder: Path | None, size: Size, scratch: Path) -> Pairs:
    """With the references in `folder`, or else with the dataset's own."""
    if not train.records:
        raise InputError("The training split has no images.")
    if folder:
        paths = find_references([record.name for record in train.records], folder)
    elif lacking := [record.name for record in train.records if record.reference is None]:
        raise InputError(
            f"The dataset has no reference for {len(lacking)} of {len(train)} training images: "
            f"{abbreviated_list(lacking)}. Give the dataset `references`, or name a folder of them, "
            "such as one that `uiebench references` wrote, as `train: {references: FOLDER}`."
        )
    else:
        paths = [record.reference for record in train.records if record.reference]
    depths = (None if folder else record.bit_depth for record in train.records)
    raw, references = train.pixels(size), (resize(image, size) for image in map(read_image, paths, depths))
    return Pairs(raw, stacked(scratch / "references.npy", raw.shape, references))


def find_references(names: Sequence[str], folder: Path) -> list[Path]:
    """For each image, the file at its relative path but for the suffix, or else the one with its stem."""
    if not folder.is_dir():
        raise InputError(f"{folder}: `references` must be a folder of images.")
    by_path, by_stem = defaultdict(list), defaultdict(list)
    for path in find_images(folder):
        by_path[path.relative_to(folder).with_suffix("").as_posix()].append(path)
        by_stem[path.stem].append(path)
    stems = Counter(PurePosixPath(name).stem for name in names)

    def candidates(name: PurePosixPath) -> list[Path]:
        # A stem that two training images share would give one of them the other's reference.
        return by_path[str(name.with_suffix(""))] or (by_stem[name.stem] if stems[name.stem] == 1 else [])

    found = {name: candidates(PurePosixPath(name)) for name in names}
    if missing := [name for name, paths in found.items() if not paths]:
        raise InputError(
            f"{folder}: no reference for {len(missing)} of {len(names)} training images: "
            f"{abbreviated_list(missing, 20)}."
        )
    for name, paths in found.items():
        if len(paths) > 1:
            rivals = abbreviated_list(path.relative_to(folder) for path in paths)
            raise InputError(f"{folder}: more than one file could be the reference for {name}: {rivals}.")
    return [found[name][0] for name in names]
