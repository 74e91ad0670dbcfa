"""COCO JSON: boxes, polygons and run-length masks."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Literal

from uiebench.data import Dataset, Record
from uiebench.datasets.reading.coco_values import Id, corners, id_in, naming_faults, number_in, wrong
from uiebench.datasets.reading.findings import Findings
from uiebench.datasets.reading.folders import images_in
from uiebench.datasets.reading.headers import header_of
from uiebench.datasets.reading.label_files import class_name, read_json
from uiebench.datasets.reading.locator import Locator
from uiebench.datasets.reading.objects import ROTATED, Parsed, enclosing, tasks_of, to_objects
from uiebench.datasets.reading.other_formats import refuse_other_format
from uiebench.datasets.reading.segments import box_and_area, parse_segment
from uiebench.errors import InputError
from uiebench.images import Size
from uiebench.options import CocoSplit

_LISTS = ("images", "annotations", "categories")
_MOST_CROWDS = 0.05
"""As a share of the objects. COCO's own have about 1%."""


@dataclass
class _Image:
    name: str
    path: Path
    size: Size
    objects: list[Parsed] = field(default_factory=list)


@dataclass
class _File:
    images: dict[Id, _Image]
    category_ids: dict[str, int]


def load(
    *,
    task: Literal["detection", "instance"] = "detection",
    train: CocoSplit | None = None,
    val: CocoSplit | None = None,
    test: CocoSplit | None = None,
    crowds: Literal["objects", "ignore"] | None = None,
) -> Dataset:
    """Each split is `{images: FOLDER, annotations: FILE}`. Classes are matched across splits by name.

    `crowds` says what `iscrowd: 1` marks: ordinary objects, or regions that are not scored.
    """
    findings, instances = Findings(), task == "instance"
    given = {split: each for split, each in {"train": train, "val": val, "test": test}.items() if each}
    listed = {each.images: images_in(each.images) for each in given.values()}
    files = {
        split: _read(split, each, listed[each.images], instances, crowds, findings)
        for split, each in given.items()
    }
    for folder, names in listed.items():
        used = {
            i.name for split in given if given[split].images == folder for i in files[split].images.values()
        }
        for name in sorted(set(names) - used):
            findings.add(
                "missing-label",
                "Left out {n} image{s} that no annotation file lists.",
                f"{folder.name}/{name}",
            )
    ids = _merged_ids([file.category_ids for file in reversed(files.values())])
    labels = {name: index for index, name in enumerate(ids)}
    splits = {split: _records(file, labels, instances) for split, file in files.items()}
    return Dataset(
        splits, tasks_of(instances=instances), tuple(ids), tuple(ids.values()), findings.close(splits)
    )


def _records(file: _File, labels: dict[str, int], instances: bool) -> tuple[Record, ...]:
    return tuple(
        Record(
            image.name,
            image.path,
            image.size,
            objects=to_objects(image.objects, labels, instances=instances),
            coco_id=image_id,
        )
        for image_id, image in sorted(file.images.items(), key=lambda pair: pair[1].name)
    )


def _merged_ids(files: list[dict[str, int]]) -> dict[str, int]:
    """The first file's ids, which results files use, and a free id for each class that it lacks."""
    ids: dict[str, int] = {}
    for file in files:
        for name, wanted in file.items():
            if name not in ids:
                taken = set(ids.values())
                ids[name] = next(each for each in count(wanted) if each not in taken)
    return dict(sorted(ids.items(), key=lambda pair: pair[1]))


def _read(
    split: str, given: CocoSplit, names: list[str], instances: bool, crowds: str | None, findings: Findings
) -> _File:
    path, document = given.annotations, read_json(given.annotations)
    for key in _LISTS:
        if not isinstance(document, dict) or not isinstance(document.get(key), list):
            refuse_other_format(path)
            raise InputError(f"{path}: not a COCO annotation file, since it has no list of `{key}`.")
    classes = _categories(path, document["categories"])
    images = _images(split, given, document["images"], Locator(given.images, names), findings)
    uses: Counter[Id] = Counter()
    with naming_faults(path) as place:
        place.kind = "annotation number"
        for place.number, entry in enumerate(document["annotations"], 1):
            image_id, category = id_in(entry, "image_id"), id_in(entry, "category_id")
            if category not in classes:
                raise ValueError(f"`category_id` {category} is not among the categories")
            uses[category] += 1
            if image_id not in images:
                findings.add(
                    "missing-image", "Left out {n} annotation{s} of unlisted images.", f"{split}/{image_id}"
                )
            elif image := images[image_id]:
                if parsed := _object(entry, classes[category], image.size, instances):
                    image.objects.append(_counted(parsed, split, image.name, crowds, findings))
                else:
                    findings.add(
                        "missing-outline", "Dropped {n} object{s} with no outline.", f"{split}/{image.name}"
                    )
    if crowds is None and likely_crowds(document["annotations"]):
        raise InputError(
            f"{path}: {sum(map(_is_crowd, document['annotations']))} of its {uses.total()} objects have"
            " `iscrowd: 1`, which means a crowd that is not scored. CVAT gives that mark to every mask."
            " Give the dataset `crowds: objects` if each is one object, or else `crowds: ignore`."
        )
    usable = {image_id: image for image_id, image in images.items() if image}
    _check_plausible(
        path, document["annotations"], [each for i in usable.values() for each in i.objects], instances
    )
    # Where two categories share a name, as in Roboflow's exports, the one in use gives the id.
    return _File(usable, {classes[each]: int(each) for each in sorted(classes, key=uses.__getitem__)})


def likely_crowds(entries: list[Any]) -> str | None:
    """The value of `crowds` that these annotations suggest, or None if their crowds are plainly crowds."""
    marked = list(filter(_is_crowd, entries))
    from_cvat = any("occluded" in _attributes(entry) for entry in marked)
    if not from_cvat and len(marked) <= _MOST_CROWDS * len(entries):
        return None
    return "objects" if any(entry.get("segmentation") for entry in marked) else "ignore"


def _is_crowd(entry: Any) -> bool:
    return isinstance(entry, dict) and entry.get("iscrowd") in (1, "1", "true")


def _attributes(entry: dict[str, Any]) -> dict[str, Any]:
    return attributes if isinstance(attributes := entry.get("attributes"), dict) else {}


def _counted(parsed: Parsed, split: str, name: str, crowds: str | None, findings: Findings) -> Parsed:
    if parsed.rotated:
        findings.add(*ROTATED, f"{split}/{name}")
    if not parsed.crowd:
        return parsed
    if crowds == "objects":
        findings.add("crowd", "Took {n} object{s} marked `iscrowd` as ordinary.", f"{split}/{name}")
        return parsed._replace(crowd=False)
    findings.add(
        "crowd", f"Ignored {{n}} {split} object{{s}} marked `iscrowd`, as crowds.", f"{split}/{name}"
    )
    return parsed


def _categories(path: Path, entries: list[Any]) -> dict[Id, str]:
    classes: dict[Id, str] = {}
    with naming_faults(path) as place:
        place.kind = "category number"
        for place.number, entry in enumerate(entries, 1):
            category, name = id_in(entry, "id"), class_name(str(entry["name"]))
            if isinstance(category, str):
                category = int(number_in(entry, "id"))
            if entry["name"] is None or not name:
                raise ValueError("its `name` is empty")
            if classes.setdefault(category, name) != name:
                raise ValueError(f"the id {category} is both '{classes[category]}' and '{name}'")
    return classes


def _images(
    split: str, given: CocoSplit, entries: list[Any], locator: Locator, findings: Findings
) -> dict[Id, _Image | None]:
    """None stands for an image that is listed but cannot be used."""
    images: dict[Id, _Image | None] = {}
    found: set[str] = set()
    with naming_faults(given.annotations) as place:
        place.kind = "image number"
        for place.number, entry in enumerate(entries, 1):
            image_id, written = id_in(entry, "id"), str(entry["file_name"])
            name = locator.locate(written)
            if image_id in images:
                raise ValueError(f"the id {image_id} is used twice")
            if name in found:
                raise ValueError(f"{name} is listed twice")
            images[image_id] = None
            if name is None:
                cause = f"{given.annotations}: it lists {written}, which is not in {given.images}."
                findings.reject("missing-image", split, written, cause)
                continue
            found.add(name)
            path = given.images / name
            # The audit compares the stated size with the real one, so that loading opens no image.
            size = (
                int(number_in(entry, "width", required=False)),
                int(number_in(entry, "height", required=False)),
            )
            try:
                images[image_id] = _Image(name, path, size if min(size) > 0 else header_of(path)[0])
            except InputError as error:
                findings.reject("unreadable", split, name, error)
    if not found:
        example = f", such as {entries[0]['file_name']}," if entries else ""
        raise InputError(f"{given.annotations}: none of its images{example} is in {given.images}.")
    return images


def _object(entry: dict[str, Any], name: str, size: Size, instances: bool) -> Parsed | None:
    bbox, area = entry.get("bbox"), number_in(entry, "area", required=False)
    segment = parse_segment(entry.get("segmentation"), size) if instances or not bbox else None
    if segment is None and instances:
        return None
    if segment is not None and not (bbox and area > 0):
        box, covered = box_and_area(segment, size)
        box, area = corners(bbox) if bbox else box, area if area > 0 else covered
    else:
        box = corners(entry["bbox"])
    crowd = _is_crowd(entry)
    if not crowd and entry.get("iscrowd") not in (None, 0, "", "0", "false"):
        raise wrong("iscrowd", entry["iscrowd"], "0 or 1")
    # A rotated ellipse is exported as a mask, with the box around it.
    degrees = 0 if entry.get("segmentation") else number_in(_attributes(entry), "rotation", required=False)
    box = enclosing(box, degrees) if degrees else box
    return Parsed(name, box, crowd, area if area > 0 else None, segment, rotated=bool(degrees))


def _check_plausible(path: Path, entries: list[Any], objects: list[Parsed], instances: bool) -> None:
    if instances and entries and not any(entry.get("segmentation") for entry in entries):
        raise InputError(f"{path}: no annotation has a `segmentation`. Use `task: detection`.")
    if objects and all(max(each.box) < 1.01 for each in objects):
        raise InputError(f"{path}: its boxes are fractions of the image, but COCO boxes are in pixels.")
