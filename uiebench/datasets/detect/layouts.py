"""How each format lies in a folder. Each function gives a suite's entry, or None for another kind."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from uiebench.datasets.detect.mask_classes import guess_classes
from uiebench.datasets.formats import coco_presets, liaci, suim
from uiebench.datasets.formats.voc import usual_splits
from uiebench.datasets.formats.yolo_config import find_config
from uiebench.datasets.reading.folders import base_of, child, files_in, folder_of, stem_of, subfolders
from uiebench.datasets.reading.label_files import read_bytes, read_json
from uiebench.errors import InputError, abbreviated_list

SuiteEntry = dict[str, Any]

_MASK_FOLDER = re.compile(r"(?i)(?<![a-z])(masks?|labels?|annotations?|gt|segmentation(class)?)(?![a-z])")
_IMAGE_FOLDER = re.compile(r"(?i)(?<![a-z])((jpeg)?images?|imgs?)(?![a-z])")
_REFERENCE_FOLDER = re.compile(r"(?i)^(gtr?|ref(erences?)?|clean|targets?|ground.?truth)(?![a-z])|^trainB$")
_FEW_JSON_FILES = 40


def preset(folder: Path) -> SuiteEntry | None:
    marks = {
        "suim": child(folder, f"{suim.TRAIN_FOLDER}/masks") and child(folder, *suim.TEST_FOLDERS),
        "liaci": child(folder, f"masks/{liaci.CLASSES[0]}"),
        "ruod": child(folder, "RUOD_ANN"),
        "uiis": folder.name == coco_presets.UIIS.inner,
        "duo": folder.name.upper() == coco_presets.DUO.inner and child(folder, "annotations"),
    }
    return next(({"use": name, "root": folder} for name, found in marks.items() if found), None)


def yolo(folder: Path) -> SuiteEntry | None:
    return {"use": "yolo", "root": folder} if find_config(folder) else None


def coco(folder: Path) -> SuiteEntry | None:
    found, outlined = {}, {}
    for name, document in _coco_documents(folder):
        images, annotations = document["images"], document["annotations"]
        found[name] = {"images": _image_folder(folder, name, images), "annotations": folder / name}
        outlined[name] = sum(bool(_field(each, "segmentation")) for each in annotations) > 0.9 * len(
            annotations
        )
    if not found:
        return None
    chosen = _train_and_test(folder, list(found))
    task = "instance" if all(outlined[name] for name in chosen.values()) else "detection"
    return {"use": "coco", "task": task} | {split: found[name] for split, name in chosen.items()}


def _coco_documents(folder: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Shortest name first: of two files for one split, that is the plain one."""
    names = files_in(folder, {".json"})
    per_folder = Counter(map(folder_of, names))
    for name in sorted(names, key=len):
        if per_folder[folder_of(name)] <= _FEW_JSON_FILES and _mentions(folder / name, b'"annotations"'):
            document = read_json(folder / name)
            if all(
                isinstance(each := _field(document, key), list) and each for key in ("images", "annotations")
            ):
                yield name, document


def _mentions(path: Path, word: bytes) -> bool:
    """Tells a label file, even a broken one, from a stray file with the same suffix."""
    return word in read_bytes(path).replace(b"\0", b"")


def _field(entry: object, key: str) -> Any:
    return entry.get(key) if isinstance(entry, dict) else None


def _image_folder(folder: Path, annotations: str, entries: list[Any]) -> Path:
    """The folder that holds most of the listed images; of several, the one named after the same split."""
    written = {str(_field(each, "file_name")).replace("\\", "/") for each in entries}
    names = files_in(folder)
    for wanted in (written, set(map(base_of, written))):
        votes: Counter[str] = Counter()
        for name in names:
            parts = name.split("/")
            votes.update(
                "/".join(parts[:cut]) for cut in range(len(parts)) if "/".join(parts[cut:]) in wanted
            )
        if votes:
            role = _role(annotations)
            return folder / max(votes, key=lambda each: (votes[each], _role(each) == role, -len(each)))
    raise InputError(f"{folder / annotations}: none of its images, such as {min(written)}, is in {folder}.")


def _role(name: str) -> str | None:
    words = re.findall(r"(?i)train|test|(?<![a-z])val", name)
    return (
        None if not words else "train" if "trainval" in name.lower().replace("_", "") else words[-1].lower()
    )


def _train_and_test(folder: Path, names: list[str]) -> dict[str, str]:
    """Picks by name among files or folders. A single one is `train`, from which a test split is held out."""
    first = {_role(name): name for name in reversed(names)}
    if "train" in first and (test := first.get("test") or first.get("val")):
        return {"train": first["train"], "test": test}
    if len(names) > 1 and len(set(map(_role, names)) - {None}) != 1:
        raise InputError(
            f"{folder}: cannot tell which of {abbreviated_list(names)} is for training and which for testing."
        )
    return {"train": next((name for name in names if _role(name)), names[0])}


def voc(folder: Path) -> SuiteEntry | None:
    if not any(_mentions(folder / name, b"<annotation") for name in files_in(folder, {".xml"})):
        return None
    root = folder
    while len(inner := subfolders(root)) == 1 and inner[0].name.upper().startswith("VOC"):
        root = inner[0]
    splits = {split: source for split, source in usual_splits(root).items() if source}
    return {"use": "voc", "root": root} | (
        splits if len(splits) == 2 else {"train": next(iter(splits.values()))}
    )


def masks(folder: Path) -> SuiteEntry | None:
    stems = _stems_by_folder(folder)
    images_at = {_IMAGE_FOLDER.sub("*", name): name for name in stems if not _MASK_FOLDER.search(name)}
    pairs = {
        images: name
        for name in stems
        if (images := images_at.get(_MASK_FOLDER.sub("*", name))) not in (None, name)
        and stems[images] & stems[name]
    }
    if not pairs:
        return None
    chosen = _train_and_test(folder, list(pairs))
    splits = {
        split: {"images": folder / name, "masks": folder / pairs[name]} for split, name in chosen.items()
    }
    return {"use": "masks", **splits, **guess_classes([each["masks"] for each in splits.values()])}


def _stems_by_folder(folder: Path) -> dict[str, set[str]]:
    stems = defaultdict(set)
    for name in files_in(folder):
        stems[folder_of(name)].add(stem_of(base_of(name)))
    return stems


def unlabelled(folder: Path) -> SuiteEntry | None:
    if not (stems := _stems_by_folder(folder)):
        return None
    _refuse_other_labels(folder, set().union(*stems.values()))
    for clean in (name for name in stems if _REFERENCE_FOLDER.search(base_of(name))):
        degraded = max(stems, key=lambda name: len(stems[name] & stems[clean]) if name != clean else 0)
        if degraded != clean and stems[degraded] & stems[clean]:
            return {"use": "images", "root": folder / degraded, "references": folder / clean}
    return {"use": "images", "root": folder}


def _refuse_other_labels(folder: Path, stems: set[str]) -> None:
    """A labelled set must not pass for an unlabelled one."""
    for name in files_in(folder, {".json", ".txt"}):
        if not {stem := stem_of(base_of(name)), stem_of(stem)} & stems:
            continue
        if name.lower().endswith(".txt"):
            raise InputError(f"{folder}: {name} looks like a YOLO label, but no data.yaml names the classes.")
        document = read_json(folder / name)
        for key, tool in {"objects": "Supervisely", "shapes": "LabelMe"}.items():
            if _field(document, key) is not None:
                raise InputError(
                    f"{folder}: its labels, such as {name}, are in {tool}'s format of one JSON file for each"
                    " image, which uiebench does not read. Export them as COCO."
                )
