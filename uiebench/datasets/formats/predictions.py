"""Predictions made elsewhere: a folder of index masks, or a COCO results file."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np

from uiebench.data import Dataset, Detections, Record, Rle
from uiebench.datasets.reading.coco_values import Id, as_id, corners, naming_faults
from uiebench.datasets.reading.folders import base_of, files_in, stem_of
from uiebench.datasets.reading.label_files import read_json
from uiebench.datasets.reading.locator import Locator
from uiebench.datasets.reading.mask_files import read_indices
from uiebench.datasets.reading.segments import as_rle, box_and_area, parse_segment
from uiebench.errors import InputError, abbreviated_list
from uiebench.images import Mask, size_of

_LOSSLESS = frozenset({".png", ".bmp", ".tif", ".tiff"})

Row = tuple[list[float], Id, float, Rle | None]


def read_masks(path: Path, dataset: Dataset) -> Iterator[Mask]:
    """One mask for each image of the test split, in order."""
    if not path.is_dir():
        raise InputError(f"{path}: semantic predictions are a folder of index PNG masks, not a file.")
    pairs = zip(_mask_paths(path, dataset.splits["test"]), dataset.splits["test"], strict=True)
    return (_read_mask(mask, record, dataset.classes) for mask, record in pairs)


def _mask_paths(folder: Path, records: Sequence[Record]) -> list[Path]:
    locator = Locator(folder, files_in(folder, _LOSSLESS))
    found = {
        record.name: locator.locate(record.name) or locator.locate(f"{record.name}.png") for record in records
    }
    if missing := [f"{stem_of(name)}.png" for name, mask in found.items() if mask is None]:
        raise InputError(
            f"{folder}: {len(missing)} of {len(records)} test images have no mask: "
            f"{abbreviated_list(missing)}."
        )
    owners: dict[str | None, str] = {}
    for name, mask in found.items():
        if (other := owners.setdefault(mask, name)) != name:
            raise InputError(f"{folder}: {mask} fits both {other} and {name}. Keep the images' subfolders.")
    return [folder / str(mask) for mask in found.values()]


def _read_mask(path: Path, record: Record, classes: Sequence[str]) -> Mask:
    mask = read_indices(path)
    if size_of(mask) != record.size:
        raise InputError(
            "{}: the mask is {}x{} but its image is {}x{}.".format(path, *size_of(mask), *record.size)
        )
    if mask.max() >= len(classes):
        raise InputError(
            f"{path}: it holds the value {mask.max()}, but the classes are 0 to {len(classes) - 1}."
        )
    return mask


def read_results(path: Path, dataset: Dataset, *, with_masks: bool) -> Iterator[Detections]:
    """The objects of each image of the test split, in order."""
    if path.is_dir():
        raise InputError(f"{path}: predicted objects are a COCO results file, not a folder.")
    entries, records = read_json(path), dataset.splits["test"]
    if not isinstance(entries, list):
        raise InputError(f"{path}: a COCO results file is a list of {{image_id, category_id, bbox, score}}.")
    position_of = cache(_image_finder(path, dataset))
    rows: dict[int, list[Row]] = defaultdict(list)
    categories: set[Id] = set()
    with naming_faults(path) as place:
        place.kind = "prediction number"
        for place.number, entry in enumerate(entries, 1):
            categories.add(as_id(entry["category_id"]))
            if (position := position_of(entry.get("file_name") or entry["image_id"])) < len(records):
                rows[position].append(_row(entry, records[position], with_masks))
    if rows and all(max(row[0]) < 1.01 for each in rows.values() for row in each):
        raise InputError(f"{path}: its boxes are fractions of the image, but COCO boxes are in pixels.")
    labels = _labels(path, categories, dataset)
    return (_detections(rows[position], labels, with_masks) for position in range(len(records)))


def _image_finder(path: Path, dataset: Dataset) -> Callable[[Any], int]:
    """Finds an `image_id` among the test images, followed by those that `limit` left out."""
    images = [*((record.name, record.coco_id) for record in dataset.splits["test"]), *dataset.left_out]
    by_name = {name: position for position, (name, _) in enumerate(images)}
    by_id: dict[Id, list[int]] = defaultdict(list)
    for position, (name, coco_id) in enumerate(images):
        by_id[as_id(stem_of(base_of(name))) if coco_id is None else coco_id].append(position)
    locator = Locator(path, by_name)

    def position_of(written: Any) -> int:
        # "000123" is a stem, though 123 may be another image's id.
        is_stem = isinstance(written, str) and written != str(as_id(written))
        if not is_stem and len(positions := by_id.get(as_id(written), [])) == 1:
            return positions[0]
        if isinstance(written, str) and (name := locator.locate(written)):
            return by_name[name]
        raise ValueError(
            f"`image_id` {written!r} is not that of one test image, such as {abbreviated_list(by_id, 3)}"
        )

    return position_of


def _row(entry: dict[str, Any], record: Record, with_masks: bool) -> Row:
    rle, bbox = None, entry.get("bbox")
    if with_masks or (not bbox and "segmentation" in entry):
        if (segment := parse_segment(entry["segmentation"], record.size)) is None:
            raise ValueError("its `segmentation` is empty")
        rle = as_rle(segment, record.size)
    box = box_and_area(rle, record.size)[0] if rle and not bbox else corners(entry["bbox"])
    if not isfinite(score := float(entry["score"])):
        raise ValueError(f"`score` is {score}")
    return box, as_id(entry["category_id"]), score, rle


def _labels(path: Path, categories: set[Id], dataset: Dataset) -> dict[Id, int]:
    """Each class's index by its name and its id. Only COCO labels fix whether ids count from 0 or from 1."""
    ids, count = dataset.category_ids, len(dataset.classes)
    numbers = {each for each in categories if isinstance(each, int)}
    if numbers and all(record.coco_id is None for record in dataset.splits["test"]):
        if not numbers & {0, count} and max(numbers) < count:
            raise InputError(
                f"{path}: "
                f"its `category_id`s ({abbreviated_list(sorted(numbers))}) could count from 0 or from 1."
                f" Give each as its class's name: {abbreviated_list(dataset.classes)}."
            )
        ids = tuple(range(count) if 0 in numbers else range(1, count + 1))
    labels: dict[Id, int] = {name: index for index, name in enumerate(dataset.classes)}
    labels |= {each: index for index, each in enumerate(ids)}
    if unknown := sorted(categories - labels.keys(), key=str):
        known = abbreviated_list(
            (f"{each} {name}" for each, name in zip(ids, dataset.classes, strict=False)), 20
        )
        raise InputError(
            f"{path}: no class has the `category_id` {abbreviated_list(unknown)}. The classes are {known}."
        )
    return labels


def _detections(rows: list[Row], labels: dict[Id, int], with_masks: bool) -> Detections:
    boxes, categories, scores, rles = zip(*rows, strict=True) if rows else ((),) * 4
    return Detections(
        np.array(boxes, np.float64).reshape(-1, 4),
        np.array([labels[each] for each in categories], np.int64),
        np.array(scores, np.float64),
        rles if with_masks else None,
    )
