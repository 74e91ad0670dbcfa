"""Pairing the images below a folder with their VOC XML files."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from uiebench.datasets.reading.folders import base_of, files_in, folded, folder_of, stem_of
from uiebench.datasets.reading.other_formats import refuse_other_format
from uiebench.errors import InputError, abbreviated_list
from uiebench.files import suffix_of
from uiebench.images import SUFFIXES

_IMAGE_FOLDERS = frozenset({"jpegimages", "images", "image", "imgs", "img"})
_XML_FOLDERS = frozenset(
    {"annotations", "annotation", "ann", "box", "boxes", "labels", "label", "xml", "xmls"}
)


@dataclass(frozen=True)
class VocFiles:
    root: Path
    xml_of: dict[str, str]
    """By image. Both are names below the root."""
    unlabelled: list[str]
    """Images with no XML file, beside images that have one."""
    orphans: list[str]
    """XML files with no image."""

    def prefix_of(self, folder: Path) -> str:
        return "" if folder == self.root else folder.relative_to(self.root).as_posix() + "/"

    def labelled_in(self, folder: Path) -> list[str]:
        prefix = self.prefix_of(folder)
        return [
            image for image, xml in self.xml_of.items() if image.startswith(prefix) or xml.startswith(prefix)
        ]


def pair_files(root: Path) -> VocFiles:
    """Pairs paths that are equal but for folders such as `JPEGImages` and `Annotations`."""
    names = files_in(root, SUFFIXES | {".xml"})
    xmls = [name for name in names if suffix_of(name) == ".xml"]
    images = [name for name in names if suffix_of(name) != ".xml"]
    if not xmls:
        raise InputError(f"{root}: there are no XML files in this folder.")
    if not images:
        raise InputError(f"{root}: it holds XML annotations but no images. Put the images beside them.")
    xml_of = _same_place(root, images, xmls)
    xml_of |= _same_stem(images, xmls, xml_of)
    if not xml_of:
        refuse_other_format(root / xmls[0])
        raise InputError(f"{root}: no XML file has the stem of an image; compare {xmls[0]} with {images[0]}.")
    folders, used = set(map(folder_of, xml_of)), set(xml_of.values())
    unlabelled = [name for name in images if name not in xml_of and folder_of(name) in folders]
    return VocFiles(root, xml_of, unlabelled, [name for name in xmls if name not in used])


@cache
def _place(folder: str) -> tuple[str, ...]:
    return tuple(
        part for part in folded(folder).split("/") if part and part not in _IMAGE_FOLDERS | _XML_FOLDERS
    )


def _same_place(root: Path, images: list[str], xmls: list[str]) -> dict[str, str]:
    places: dict[tuple[tuple[str, ...], str], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, names in enumerate([images, xmls]):
        for name in names:
            places[_place(folder_of(name)), _stem(name)][side].append(name)
    xml_of = {}
    for pictures, labels in places.values():
        if len(pictures) > 1:
            pictures = [
                each for each in pictures if folded(base_of(folder_of(each))) not in _XML_FOLDERS
            ] or pictures
        if pictures and labels:
            if len(pictures) + len(labels) > 2:
                raise InputError(
                    f"{root}: {abbreviated_list([*pictures, *labels])} share a stem, "
                    f"so they cannot be paired."
                )
            xml_of[pictures[0]] = labels[0]
    return xml_of


def _same_stem(images: list[str], xmls: list[str], xml_of: dict[str, str]) -> dict[str, str]:
    """For folders with other names, in which nothing was paired: stems that occur once on each side."""
    paired = set(map(folder_of, xml_of.values()))
    if not (free := [name for name in xmls if folder_of(name) not in paired]):
        return {}
    xml_with, image_with = (
        _by_unique_stem(free),
        _by_unique_stem([name for name in images if name not in xml_of]),
    )
    return {image_with[stem]: xml for stem, xml in xml_with.items() if stem in image_with}


def _by_unique_stem(names: list[str]) -> dict[str, str]:
    counts = Counter(map(_stem, names))
    return {_stem(name): name for name in names if counts[_stem(name)] == 1}


def _stem(name: str) -> str:
    return folded(stem_of(base_of(name)))
