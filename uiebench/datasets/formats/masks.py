"""Images with one mask file each, paired by stem."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from uiebench.data import IGNORE, Dataset, Record
from uiebench.datasets.reading.findings import Findings
from uiebench.datasets.reading.folders import (
    NameIndex,
    base_of,
    check_distinct_stems,
    files_in,
    folded,
    images_in,
    outside,
    stem_of,
)
from uiebench.datasets.reading.headers import header_of
from uiebench.datasets.reading.label_files import read_lines
from uiebench.datasets.reading.locator import Locator
from uiebench.datasets.reading.mask_files import ColourMask, IndexMask, MaskFile, Rgb
from uiebench.errors import InputError
from uiebench.options import Colour, MaskClasses, MaskSplit
from uiebench.plugins.folder import affix_hint

MaskReader = Callable[[Path, int], MaskFile]


def load(
    *,
    train: MaskSplit | None = None,
    val: MaskSplit | None = None,
    test: MaskSplit | None = None,
    classes: MaskClasses,
    ignore: Colour | None = None,
    prefix: str = "",
    suffix: str = "",
) -> Dataset:
    """`classes` gives names in index order, or each name's value or colour. `ignore` is a colour to skip.

    A mask's stem is its image's, between `prefix` and `suffix`.
    """
    reader, findings = _reader(classes, ignore), Findings()
    splits = {
        split: tuple(_records(split, each, _pairs(split, each, prefix, suffix, findings), reader, findings))
        for split, each in {"train": train, "val": val, "test": test}.items()
        if each
    }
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


def _pairs(
    split: str, folders: MaskSplit, prefix: str, suffix: str, findings: Findings
) -> dict[str, str | None]:
    """Each image's mask."""

    def is_mask(name: str) -> bool:
        stem = folded(stem_of(base_of(name)))
        return stem.startswith(folded(prefix)) and stem.endswith(folded(suffix))

    def mask_stem(image: str) -> str:
        folder, slash, stem = stem_of(image).rpartition("/")
        return f"{folder}{slash}{prefix}{stem}{suffix}"

    names = images_in(folders.images)
    if folders.images != folders.masks:
        names = outside(folders.images, names, folders.masks)
    elif prefix or suffix:
        names = [name for name in names if not is_mask(name)]
    else:
        raise InputError(
            f"{folders.images}: it holds both images and masks, so give a `suffix`, such as _mask."
        )
    check_distinct_stems(folders.images, names)
    # Folders that only the masks have hold something else, such as SUIM's one mask for each class.
    nested = any("/" in name for name in names)
    files = outside(folders.masks, files_in(folders.masks, recursive=nested), folders.images)
    masks = NameIndex(folders.masks, filter(is_mask, files))
    pairs = {name: masks.find(mask_stem(name)) for name in names}
    if not any(pairs.values()):
        stems, present = ({stem_of(base_of(name)) for name in each} for each in (names, files))
        hint = affix_hint(sorted(stems), present) if stems else ""
        raise InputError(f"{folders.masks}: no mask has the stem of an image in {folders.images}.{hint}")
    for unused in sorted(set(masks.names) - set(pairs.values())):
        findings.add("missing-image", "Left out {n} mask{s} with no image.", f"{split}/{unused}")
    if folders.only is None:
        return pairs
    return {
        name: pairs[name]
        for name in sorted(_listed(split, folders.only, Locator(folders.images, names), findings))
    }


def _listed(split: str, listing: Path, images: Locator, findings: Findings) -> Iterator[str]:
    for number, line in read_lines(listing):
        if name := images.locate(line):
            yield name
        else:
            findings.reject(
                "missing-image", split, line, f"{listing}, line {number}: there is no image '{line}'."
            )


def _records(
    split: str, folders: MaskSplit, pairs: dict[str, str | None], reader: MaskReader, findings: Findings
) -> Iterator[Record]:
    for name, mask in pairs.items():
        path = folders.images / name
        if mask is None:
            findings.reject("missing-label", split, name, f"{path}: it has no mask in {folders.masks}.")
            continue
        try:
            size, orientation = header_of(path)
        except InputError as error:
            findings.reject("unreadable", split, name, error)
        else:
            yield Record(name, path, size, mask=reader(folders.masks / mask, orientation))
