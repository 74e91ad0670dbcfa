"""A folder of images with no labels, and perhaps a clean reference for each."""

from collections.abc import Iterator
from pathlib import Path

from uiebench.data import Dataset, Record
from uiebench.datasets.reading.findings import Findings
from uiebench.datasets.reading.folders import NameIndex, files_in, images_in, outside, stem_of
from uiebench.datasets.reading.headers import header_of
from uiebench.datasets.reading.picture_kinds import refuse_mixture
from uiebench.errors import InputError
from uiebench.options import PairSplit

_UNSUPPORTED = frozenset({".avif", ".cr2", ".dng", ".gif", ".heic", ".jfif", ".jp2", ".jxl", ".nef"})


def load(
    *,
    root: Path | None = None,
    references: Path | None = None,
    train: PairSplit | None = None,
    test: PairSplit | None = None,
) -> Dataset:
    """`references` holds clean images with the same stems. A split is `{images, references}`."""
    given = {split: each for split, each in {"train": train, "test": test}.items() if each}
    if root and not given:
        given = {"all": PairSplit(images=root, references=references)}
    elif root or references or not given:
        raise InputError("images: give `root`, or else `train` and `test`, each as {images, references}.")
    findings = Findings()
    splits = {split: tuple(_read_split(split, each, findings)) for split, each in given.items()}
    return Dataset(splits, findings=findings.close(splits))


def _read_split(split: str, folders: PairSplit, findings: Findings) -> Iterator[Record]:
    root, references = folders.images, folders.references
    names, clean = images_in(root), dict[str, Path]()
    if references:
        names = outside(root, names, references)
        index = NameIndex(references, images_in(references))
        clean = {name: references / found for name in names if (found := index.find(stem_of(name)))}
        if not clean:
            raise InputError(f"{references}: no reference has the stem of an image in {root}.")
    refuse_mixture(root, names)
    for name in names:
        try:
            size, _ = header_of(root / name)
        except InputError as error:
            findings.reject("unreadable", split, name, error)
            continue
        yield Record(name, root / name, size, reference=clean.get(name))
        if references and name not in clean:
            findings.add("missing-reference", "Found no reference for {n} image{s}.", f"{split}/{name}")
    for name in files_in(root, _UNSUPPORTED):
        findings.add(
            "unsupported-format", "Left out {n} image{s} in a format that is not read.", f"{split}/{name}"
        )
