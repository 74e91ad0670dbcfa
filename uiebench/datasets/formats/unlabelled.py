"""A folder of images with no labels, and perhaps a clean reference for each."""

from pathlib import Path

from uiebench.data import Dataset, Record
from uiebench.datasets.reading.findings import Findings
from uiebench.datasets.reading.folders import NameIndex, files_in, images_in, outside, stem_of
from uiebench.errors import InputError
from uiebench.images import read_header

_UNSUPPORTED = frozenset({".avif", ".cr2", ".dng", ".gif", ".heic", ".jfif", ".jp2", ".jxl", ".nef"})


def load(*, root: Path, references: Path | None = None) -> Dataset:
    """`references` holds clean images with the same stems, for PSNR and SSIM."""
    names, findings, records = images_in(root), Findings(), []
    clean: dict[str, Path] = {}
    if references:
        names = outside(root, names, references)
        index = NameIndex(references, images_in(references))
        clean = {name: references / found for name in names if (found := index.find(stem_of(name)))}
        if not clean:
            raise InputError(f"{references}: no reference has the stem of an image in {root}.")
    for name in names:
        try:
            size, _ = read_header(root / name)
        except InputError as error:
            findings.reject("unreadable", "all", name, error)
            continue
        records.append(Record(name, root / name, size, reference=clean.get(name)))
        if references and name not in clean:
            findings.add("missing-reference", "Found no reference for {n} image{s}.", f"all/{name}")
    for name in files_in(root, _UNSUPPORTED):
        findings.add(
            "unsupported-format", "Left out {n} image{s} in a format that is not read.", f"all/{name}"
        )
    splits = {"all": tuple(records)}
    return Dataset(splits, findings=findings.close(splits))
