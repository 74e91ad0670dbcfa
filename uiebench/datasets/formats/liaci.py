"""LIACi (Waszak et al., 2022): ship inspections, with one black-and-white mask for each class."""

import csv
from pathlib import Path

from uiebench.data import Dataset, Record
from uiebench.datasets.reading.findings import Findings
from uiebench.datasets.reading.folders import NameIndex, child, files_in, images_in, require, stem_of
from uiebench.datasets.reading.label_files import read_text
from uiebench.datasets.reading.locator import Locator
from uiebench.datasets.reading.mask_files import LayeredMask
from uiebench.errors import InputError
from uiebench.images import read_header

INNER_FOLDER = "LIACi_dataset_pretty"
SPLIT_FILE = "train_test_split.csv"
CLASSES = (
    "sea_chest_grating",
    "paint_peel",
    "over_board_valve",
    "defect",
    "corrosion",
    "propeller",
    "anode",
    "bilge_keel",
    "marine_growth",
    "ship_hull",
)
"""Where masks overlap the earlier class wins, so that details lie on the hull."""


def load(*, root: Path) -> Dataset:
    """`root` holds `images/`, `masks/<class>/` and `train_test_split.csv`."""
    root, findings = child(root, INNER_FOLDER) or root, Findings()
    images = require(root, "images")
    locator = Locator(images, images_in(images))
    layers = [
        NameIndex(folder, files_in(folder))
        for folder in (require(root, f"masks/{c}", f"masks/{c}s") for c in CLASSES)
    ]
    splits: dict[str, list[Record]] = {"train": [], "test": []}
    for written, split in _memberships(require(root, SPLIT_FILE)):
        if split not in splits:
            findings.add("unused-split", "Left out {n} image{s} marked not_used.", written)
        elif (name := locator.locate(written)) is None:
            findings.reject("missing-image", split, written, f"{images}: {written} is missing.")
        else:
            try:
                splits[split].append(_record(split, name, images / name, layers, findings))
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


def _record(split: str, name: str, path: Path, layers: list[NameIndex], findings: Findings) -> Record:
    size, orientation = read_header(path)
    masks = {
        label: layer.folder / found
        for label, layer in enumerate(layers, 1)
        if (found := layer.find(stem_of(name)))
    }
    if not masks:
        raise InputError(f"{path}: it has no mask of any class.")
    if len(masks) < len(layers):
        findings.add(
            "missing-label", "Took a class with no mask file as absent in {n} image{s}.", f"{split}/{name}"
        )
    bottom, *above = reversed(masks.values())
    return Record(
        name, path, size, mask=LayeredMask(bottom, orientation, tuple(above), tuple(reversed(masks)))
    )
