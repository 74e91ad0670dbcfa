"""Training data: each raw image with its reference and its mask, in batches that follow from the seed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import torch
from torch import Tensor

from uiebench.errors import InputError, abbreviated_list
from uiebench.images import Size, find_images, read_image, resize
from uiebench.plugins import TrainSplit
from uiebench.plugins.arrays import stacked
from uiebench_enhancers.dtiuie.tensors import to_tensor


class Batch(NamedTuple):
    raw: Tensor
    reference: Tensor
    mask: Tensor


class Pairs:
    def __init__(self, train: TrainSplit, references: Path, size: Size, scratch: Path) -> None:
        if not train.records:
            raise InputError("dti-uie: the training split has no images.")
        if unlabelled := [record.name for record in train.records if record.mask is None]:
            raise InputError(
                "dti-uie trains its task networks on semantic or instance masks, "
                f"and there are none for {abbreviated_list(unlabelled)}."
            )
        paths = find_references([record.name for record in train.records], references)
        self.raw, self.masks = train.pixels(size), train.masks(size)
        pixels = (resize(read_image(path), size) for path in paths)
        self.references = stacked(scratch / "references.npy", self.raw.shape, pixels)

    def batch(self, indices: Sequence[int], device: torch.device) -> Batch:
        raw, references, masks = (each[list(indices)] for each in (self.raw, self.references, self.masks))
        return Batch(
            to_tensor(raw, device), to_tensor(references, device), torch.from_numpy(masks).to(device).long()
        )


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
