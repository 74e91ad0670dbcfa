"""Pascal VOC XML: boxes, with splits given as list files or folders."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from math import isfinite
from pathlib import Path
from xml.etree import ElementTree

from uiebench.data import Dataset, Record
from uiebench.datasets.formats.voc_files import VocFiles, pair_files
from uiebench.datasets.reading.findings import Findings
from uiebench.datasets.reading.folders import SPLIT_NAMES, child, names_below_common_folder, stem_of
from uiebench.datasets.reading.headers import header_of
from uiebench.datasets.reading.label_files import class_name, read_bytes, read_lines
from uiebench.datasets.reading.locator import Locator
from uiebench.datasets.reading.objects import ROTATED, Parsed, enclosing, to_objects
from uiebench.errors import InputError, did_you_mean
from uiebench.files import suffix_of
from uiebench.images import Size

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_SECOND_COLUMN = re.compile(r"\s+(-1|0|1|\S+\.xml)$", re.IGNORECASE)


@dataclass(frozen=True)
class _Image:
    path: Path
    size: Size
    objects: list[Parsed]


def load(
    *,
    root: Path,
    train: Path | None = None,
    val: Path | None = None,
    test: Path | None = None,
    classes: list[str] | None = None,
) -> Dataset:
    """The splits are list files or folders. `classes` keeps only those classes, in that order."""
    findings, files_below = Findings(), cache(pair_files)
    sources = {"train": train, "val": val, "test": test} if train or test else usual_splits(files_below(root))
    images, listed = {}, set()
    for split, source in sources.items():
        if source:
            if source.resolve().is_relative_to(root):  # A linked folder is listed under its own name.
                source = source.resolve()
            files = files_below(source if source.is_dir() and not source.is_relative_to(root) else root)
            members = (_in_folder if source.is_dir() else _listed)(split, source, files, findings)
            listed.update(members)
            images[split] = dict(_read_all(split, sorted(set(members)), files, findings))
    if not (train or test):
        for name in sorted(files_below(root).xml_of.keys() - listed):
            findings.add(
                "unused-split", "Left out {n} labelled image{s} in neither `train` nor `test`.", name
            )
    found = {each.name for split in images.values() for image in split.values() for each in image.objects}
    if unknown := [name for name in classes or () if name not in found]:
        raise InputError(f"`classes`: no object is a '{unknown[0]}'. {did_you_mean(unknown[0], found)}")
    labels = {name: index for index, name in enumerate(dict.fromkeys(classes or sorted(found)))}
    splits = {split: tuple(_records(split, each, labels, findings)) for split, each in images.items()}
    return Dataset(
        splits, ("detection",), tuple(labels), tuple(range(1, len(labels) + 1)), findings.close(splits)
    )


def usual_splits(files: VocFiles) -> dict[str, Path | None]:
    """The lists or labelled folders with customary names. With none, everything is `train`."""

    images, unlabelled = Locator(files.root, [*files.xml_of, *files.unlabelled]), set(files.unlabelled)

    def is_split(path: Path) -> bool:
        if path.is_dir():
            return path.is_symlink() or bool(files.labelled_in(path))
        return any(images.locate(line) not in unlabelled for _, line in read_lines(path))

    def first(*splits: str) -> Path | None:
        forms = ("ImageSets/Main/{}.txt", "ImageSets/{}.txt", "{}.txt", "split_{}.txt", "{}", "images/{}")
        found = (child(files.root, form.format(split)) for form in forms for split in splits)
        return next((each for each in found if each and is_split(each)), None)

    test = first(*SPLIT_NAMES["test"])
    train = first(*(["trainval"] if test else []), *SPLIT_NAMES["train"])
    test = test or first(*SPLIT_NAMES["val"])
    return {"train": train, "test": test} if train or test else {"train": files.root}


def _in_folder(split: str, folder: Path, files: VocFiles, findings: Findings) -> list[str]:
    prefix = files.prefix_of(folder)
    for name in files.unlabelled:
        if name.startswith(prefix):
            findings.add("missing-label", "Left out {n} image{s} with no XML file.", name)
    for name in files.orphans:
        if name.startswith(prefix):
            findings.add("missing-image", "Left out {n} XML file{s} with no image.", name)
    if not (members := files.labelled_in(folder)):
        raise InputError(
            f"{folder}: no image in this folder has an XML file. For a test split with no labels, "
            "leave `test` out and give `holdout: 0.2`."
        )
    return members


def _listed(split: str, listing: Path, files: VocFiles, findings: Findings) -> list[str]:
    images = Locator(files.root, [*files.xml_of, *files.unlabelled])
    image_of = {xml: image for image, xml in files.xml_of.items()}
    xmls, members = Locator(files.root, image_of), []

    def locate(written: str) -> str | None:
        if suffix_of(written) == ".xml":
            return image_of.get(xmls.locate(stem_of(written)) or "")
        return images.locate(written)

    for number, line in read_lines(listing):
        name = locate(line) or locate(_SECOND_COLUMN.sub("", line))
        if name is None:
            cause = f"{listing}, line {number}: there is no image '{line}' in {files.root}."
            findings.reject("missing-image", split, line, cause)
        elif name not in files.xml_of:
            findings.reject("missing-label", split, name, f"{files.root / name}: it has no XML file.")
        else:
            members.append(name)
    if not members:
        raise InputError(f"{listing}: no line names an image with an XML file in {files.root}.")
    return members


def _read_all(
    split: str, members: list[str], files: VocFiles, findings: Findings
) -> Iterator[tuple[str, _Image]]:
    for member, name in zip(members, names_below_common_folder(members), strict=True):
        path = files.root / member
        try:
            size, objects = _parse(f"{files.root}/{files.xml_of[member]}")
            # The audit compares a stated size with the real one, so that loading opens few images.
            yield name, _Image(path, size or header_of(path)[0], objects)
        except InputError as error:
            findings.reject("unreadable", split, name, error)


def _parse(path: str) -> tuple[Size | None, list[Parsed]]:
    try:
        # Expat fetches no external entity, and bounds the growth of internal ones.
        document = ElementTree.fromstring(read_bytes(path).lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path}: not well-formed XML ({error}).") from None
    if document.tag != "annotation":
        for element in document.iter():
            element.tag = element.tag.rpartition("}")[2].lower()
    if document.tag != "annotation":
        raise InputError(f"{path}: not a VOC file, since it starts with <{document.tag}>, not <annotation>.")
    try:
        return _stated_size(document), [_object(each) for each in document.iter("object") if len(each)]
    except ValueError as error:
        raise InputError(f"{path}: {error}.") from None


def _stated_size(document: ElementTree.Element) -> Size | None:
    size = document.find("size")
    if size is None or not all(size.findtext(side, "").strip() for side in ("width", "height")):
        return None
    width, height = int(_number(size, "width")), int(_number(size, "height"))
    return (width, height) if width > 0 and height > 0 else None


def _object(element: ElementTree.Element) -> Parsed:
    name, box = class_name(element.findtext("name", "")), element.find("bndbox")
    if not name or box is None:
        raise ValueError("an <object> lacks its <name> or its <bndbox>")
    difficult = element.findtext("difficult", "").strip().lower() in {"1", "1.0", "true"}
    corners, rotation = (
        [_number(box, each) for each in _CORNERS],
        element.find("attributes/*[name='rotation']"),
    )
    degrees = 0 if rotation is None else _number(rotation, "value")
    return Parsed(name, enclosing(corners, degrees) if degrees else corners, difficult, rotated=bool(degrees))


def _number(parent: ElementTree.Element, tag: str) -> float:
    text = parent.findtext(tag, "")
    try:
        if isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise ValueError(f"<{tag}> is '{text.strip()}', not a number")


def _records(
    split: str, images: dict[str, _Image], labels: dict[str, int], findings: Findings
) -> Iterator[Record]:
    for name, image in images.items():
        for each in image.objects:
            if each.name not in labels:
                findings.add(
                    "unlisted-class", "Left out {n} object{s} not among `classes`.", f"{split}/{name}"
                )
            elif each.crowd:
                findings.add(
                    "difficult", "Ignored {n} object{s} marked difficult, like crowds.", f"{split}/{name}"
                )
            elif each.rotated:
                findings.add(*ROTATED, f"{split}/{name}")
        objects = to_objects([each for each in image.objects if each.name in labels], labels)
        yield Record(name, image.path, image.size, objects=objects)
