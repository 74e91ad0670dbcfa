"""Naming the label formats that are not read, with the export to choose instead."""

import re
from contextlib import suppress
from pathlib import Path

from uiebench.errors import InputError
from uiebench.files import suffix_of

SUFFIXES = frozenset({".csv", ".json", ".xml"})
_HEAD_BYTES = 200_000
_AS_COCO = "Export them as COCO."
_FORMATS = (
    # The suffixes, a mark of the format, its name, and the way on.
    (
        ".xml",
        rb"<annotations>\s*<(version|meta|image|track)\b",
        "CVAT's XML",
        'Export them as "COCO 1.0", or masks as "Segmentation mask 1.1".',
    ),
    (
        ".csv",
        rb"(?m)^# 1: Detection or Track-id|^\d+,[^,\n]*, ?\d+,( ?-?[\d.]+,){6} ?[^-\d,\n ][^,\n]*, ?[\d.]+",
        "VIAME's CSV",
        "Convert them to COCO, for which there is the package viame2coco.",
    ),
    (".csv", rb"\A[^\n]*annotation_label_id", "BIIGLE's CSV", _AS_COCO),
    (".csv", rb"(?i)\A[^\n]*\bxmin\b", "a CSV table of boxes", _AS_COCO),
    (".csv .json", rb'"original_width"', "Label Studio's own format", "Export them as COCO or YOLO."),
    (".csv .json", rb"shape_attributes", "VIA's own format", _AS_COCO),
    (
        ".json",
        rb'"shapes"\s*:',
        "LabelMe's JSON, one file for each image",
        "Convert them with LabelMe's labelme2coco.py, or to masks with its labelme2voc.py.",
    ),
    (".json", rb'"classTitle"', "Supervisely's JSON, one file for each image", _AS_COCO),
)


def refuse_other_format(path: Path) -> None:
    with suppress(OSError), path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        for suffixes, mark, name, advice in _FORMATS:
            if suffix_of(path.name) in suffixes.split() and re.search(mark, head):
                raise InputError(f"{path}: these labels are {name}, which uiebench does not read. {advice}")
