"""Images with one mask file each, paired by stem."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from uiebench.data import IGNORE, Dataset, Record
from uiebench.datasets.reading.findings import Findings
from uiebench.datasets.reading.folders import (
    NameIndex,
    check_distinct_stems,
    files_in,
    images_in,
    outside,
    stem_of,
)
from uiebench.datasets.reading.mask_files import ColourMask, IndexMask, MaskFile, Rgb
from uiebench.errors import InputError
from uiebench.images import read_header
from uiebench.options import Colour, MaskClasses, MaskSplit

MaskReader = Callable[[Path, int], MaskFile]


def load(
    *,
    train: MaskSplit | None = None,
    test: MaskSplit | None = None,
    classes: MaskClasses,
    ignore: Colour | None = None,
) -> Dataset:
    """`classes` gives names in index order, or each name's value or colour. `ignore` is a colour to skip."""
    reader, findings = _reader(classes, ignore), Findings()
    given = {"train": train, "test": test}
    splits = {split: _read_split(split, each, reader, findings) for split, each in given.items() if each}
    return Dataset(splits, ("semantic",), tuple(classes), findings=findings.close(splits))


def _reader(classes: Mapping[str, Rgb | int], ignore: Rgb | None) -> MaskReader:
    if not 2 <= len(classes) <= IGNORE:
        raise InputError(f"`classes` must list 2 to {IGNORE} classes, the background among them.")
    owners: dict[object, str] = {ignore: "ignore"}
    for name, code in classes.items():
        if (other := owners.setdefault(code, name)) != name:
            raise InputError(f"`classes`: '{other}' and '{name}' are both {code}.")
    colours = tuple(code for code in classes.values() if not isinstance(code, int))
    if len(colours) == len(classes):
        return partial(ColourMask, colours=colours, ignore=ignore)
    if colours or ignore:
        raise InputError("`classes`: give a colour for every class, or for none and no `ignore`.")
    return partial(IndexMask, values=tuple(code for code in classes.values() if isinstance(code, int)))


def _read_split(split: str, folders: MaskSplit, reader: MaskReader, findings: Findings) -> tuple[Record, ...]:
    if folders.images == folders.masks:
        raise InputError(f"{folders.images}: `images` and `masks` must be different folders.")
    names = outside(folders.images, images_in(folders.images), folders.masks)
    check_distinct_stems(folders.images, names)
    # Folders that only the masks have hold something else, such as SUIM's one mask for each class.
    nested = any("/" in name for name in names)
    masks = NameIndex(
        folders.masks, outside(folders.masks, files_in(folders.masks, recursive=nested), folders.images)
    )
    pairs = {name: masks.find(stem_of(name)) for name in names}
    if not any(pairs.values()):
        raise InputError(f"{folders.masks}: no mask has the stem of an image in {folders.images}.")
    for unused in sorted(set(masks.names) - set(pairs.values())):
        findings.add("missing-image", "Left out {n} mask{s} with no image.", f"{split}/{unused}")
    records = []
    for name, mask in pairs.items():
        path = folders.images / name
        if mask is None:
            findings.reject("missing-label", split, name, f"{path}: it has no mask in {folders.masks}.")
            continue
        try:
            size, orientation = read_header(path)
        except InputError as error:
            findings.reject("unreadable", split, name, error)
        else:
            records.append(Record(name, path, size, mask=reader(folders.masks / mask, orientation)))
    return tuple(records)
