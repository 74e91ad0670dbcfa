"""LIACi (Waszak et al., 2022): ship inspections, with a merged mask and one for each class."""

import csv
from collections.abc import Callable
from pathlib import Path

from uiebench.data import Dataset, Record
from uiebench.datasets.reading.findings import Findings
from uiebench.datasets.reading.folders import NameIndex, child, files_in, images_in, require, stem_of
from uiebench.datasets.reading.headers import header_of
from uiebench.datasets.reading.label_files import read_text
from uiebench.datasets.reading.locator import Locator
from uiebench.datasets.reading.mask_files import ColourMask, LayeredMask, MaskFile
from uiebench.errors import InputError

INNER_FOLDER = "LIACi_dataset_pretty"
SPLIT_FILE = "train_test_split.csv"
COLOURS = {
    "sea_chest_grating": (255, 255, 255),
    "paint_peel": (255, 0, 0),
    "over_board_valve": (64, 224, 208),
    "defect": (254, 193, 203),
    "corrosion": (255, 255, 0),
    "propeller": (128, 0, 128),
    "anode": (0, 255, 255),
    "bilge_keel": (255, 165, 0),
    "marine_growth": (0, 128, 0),
    "ship_hull": (0, 0, 255),
}
"""In the makers' merged masks, as a third party's loader gives them. The background is black."""
CLASSES = tuple(COLOURS)
"""In a copy with no merged masks, the earlier class wins an overlap, so that details lie on the hull."""

MaskFinder = Callable[[str, Path, int], MaskFile]
"""From an image's stem, path and orientation."""


def load(*, root: Path) -> Dataset:
    """`root` holds `images/`, `masks/` and `train_test_split.csv`."""
    root, findings = child(root, INNER_FOLDER) or root, Findings()
    images = require(root, "images")
    locator = Locator(images, images_in(images))
    merged = child(root, "masks/segmentation")
    mask_of = _merged(merged) if merged else _layered(root, findings)
    splits: dict[str, list[Record]] = {"train": [], "test": []}
    for written, split in _memberships(require(root, SPLIT_FILE)):
        if split not in splits:
            findings.add("unused-split", "Left out {n} image{s} marked not_used.", written)
        elif (name := locator.locate(written)) is None:
            findings.reject("missing-image", split, written, f"{images}: {written} is missing.")
        else:
            try:
                size, orientation = header_of(path := images / name)
                splits[split].append(Record(name, path, size, mask=mask_of(stem_of(name), path, orientation)))
            except InputError as error:
                findings.reject("unreadable", split, name, error)
    records = {split: tuple(each) for split, each in splits.items()}
    return Dataset(records, ("semantic",), ("background", *CLASSES), findings=findings.close(splits))


def _memberships(path: Path) -> list[tuple[str, str]]:
    text = read_text(path)
    rows = csv.DictReader(text.splitlines(), restval="", delimiter=max(",;\t", key=text.count))
    rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or ()]
    if not {"file_name", "split"} <= set(rows.fieldnames):
        raise InputError(f"{path}: expected the columns file_name and split in its first line.")
    splits: dict[str, str] = {}
    for row in rows:
        name, split = row["file_name"].strip(), row["split"].strip().lower().replace(" ", "_")
        if name and split not in {"train", "test", "not_used"}:
            raise InputError(
                f"{path}, line {rows.line_num}: the split is '{split}', not train, test or not_used."
            )
        if name and splits.setdefault(name, split) != split:
            raise InputError(f"{path}, line {rows.line_num}: {name} is in two splits.")
    return sorted(splits.items())


def _merged(folder: Path) -> MaskFinder:
    masks = NameIndex(folder, files_in(folder))

    def mask_of(stem: str, path: Path, orientation: int) -> MaskFile:
        if not (found := masks.find(stem)):
            raise InputError(f"{path}: it has no mask in {folder}.")
        return ColourMask(folder / found, orientation, ((0, 0, 0), *COLOURS.values()))

    return mask_of


def _layered(root: Path, findings: Findings) -> MaskFinder:
    folders = [require(root, f"masks/{name}", f"masks/{name}s") for name in CLASSES]
    layers = [NameIndex(folder, files_in(folder)) for folder in folders]

    def mask_of(stem: str, path: Path, orientation: int) -> MaskFile:
        masks = {
            label: layer.folder / found
            for label, layer in enumerate(layers, 1)
            if (found := layer.find(stem))
        }
        if not masks:
            raise InputError(f"{path}: it has no mask of any class.")
        if len(masks) < len(layers):
            findings.add(
                "missing-label", "Took a class with no mask file as absent in {n} image{s}.", path.name
            )
        bottom, *above = reversed(masks.values())
        return LayeredMask(bottom, orientation, tuple(above), tuple(reversed(masks)))

    return mask_of
