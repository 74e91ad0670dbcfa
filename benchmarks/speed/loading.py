"""How loading and auditing a dataset grow with its images, and what a survey costs."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from figures import Figure, Inputs, growth
from timing import decode_seconds, seconds_each, timed

from uiebench.data import Dataset, Record
from uiebench.datasets.audit.checks import audit
from uiebench.datasets.audit.duplicates import fingerprint
from uiebench.datasets.audit.survey import Survey, survey
from uiebench.datasets.formats import coco, masks, voc, yolo
from uiebench.images import encode, write_image
from uiebench.options import CocoSplit, MaskSplit, Selection

OBJECTS = 5
"""In each image, about as in RUOD."""
TWINS = 100
XML_OBJECT = """<object><name>fish</name><pose>Unspecified</pose><truncated>0</truncated>
<difficult>0</difficult><bndbox><xmin>1</xmin><ymin>2</ymin><xmax>21</xmax><ymax>12</ymax></bndbox></object>"""


def write_all_formats(root: Path, count: int) -> dict[str, Callable[[], Dataset]]:
    """Small images, since a reader sees only their headers. Gives each format's reader."""
    xml = f"<annotation><size><width>32</width><height>24</height></size>{XML_OBJECT * OBJECTS}</annotation>"
    files = {
        "images/{}.jpg": encode(np.zeros((24, 32, 3), np.uint8), ".jpg"),
        "masks/{}.png": encode(np.zeros((24, 32), np.uint8)),
        "labels/{}.txt": b"0 0.512345 0.512345 0.212345 0.212345\n" * OBJECTS,
        "annotations/{}.xml": xml.encode(),
    }
    for split, numbers in {"train": range(count * 7 // 10), "test": range(count * 7 // 10, count)}.items():
        for name, content in files.items():
            (root / split / name).parent.mkdir(parents=True)
            for number in numbers:
                (root / split / name.format(number)).write_bytes(content)
        box = {"category_id": 1, "bbox": [1.5, 2.5, 20, 10], "area": 200, "iscrowd": 0}
        document = {
            "images": [
                {"id": each, "file_name": f"{each}.jpg", "width": 32, "height": 24} for each in numbers
            ],
            "annotations": [{"image_id": each, **box} for each in numbers for _ in range(OBJECTS)],
            "categories": [{"id": 1, "name": "fish"}],
        }
        (root / f"{split}.json").write_text(json.dumps(document))
    (root / "data.yaml").write_text("names: [fish]")
    folders = {split: root / split for split in ("train", "test")}
    in_coco = {
        s: CocoSplit(images=f / "images", annotations=f.with_suffix(".json")) for s, f in folders.items()
    }
    in_masks = {s: MaskSplit(images=f / "images", masks=f / "masks") for s, f in folders.items()}
    return {
        "coco": partial(coco.load, **in_coco),
        "voc": partial(voc.load, root=root),
        "yolo": partial(yolo.load, root=root),
        "masks": partial(masks.load, **in_masks, classes={"water": 0, "fish": 1}),
    }


def surveys_with_twins(dataset: Dataset) -> dict[str, list[Survey]]:
    """Unrelated pictures, except that the first training images are noisy copies of test images."""

    def surveyed(split: str, number: int) -> Survey:
        source = (number, split == "test" or number < TWINS)
        image = np.random.default_rng(source).integers(20, 200, (32, 32, 3), np.uint8)
        noise = np.random.default_rng(number).integers(
            0, 16 if split == "train" else 1, image.shape, np.uint8
        )
        return Survey(f"{split}{number}", (32, 24), fingerprint=fingerprint(image + noise))

    return {split: [surveyed(split, n) for n in range(len(each))] for split, each in dataset.splits.items()}


def least_seconds(function: Callable[[], object]) -> float:
    return min(timed(function)[1] for _ in range(3))


def auditing(dataset: Dataset) -> float:
    run = partial(audit, dataset, surveys_with_twins(dataset), Selection())
    assert len(dataset.splits["train"]) - len(run()[0].splits["train"]) == TWINS
    return least_seconds(run)


def figures(inputs: Inputs) -> Iterator[Figure]:
    with TemporaryDirectory() as scratch:
        images = inputs.photographs(20)
        records = [Record(f"{n}.jpg", Path(scratch, f"{n}.jpg"), (800, 600)) for n in range(len(images))]
        for record, image in zip(records, images, strict=True):
            write_image(record.path, image)
        decodes = seconds_each(partial(survey, class_count=0), records) / decode_seconds(images)
        yield Figure("the audit's first reading of an image", decodes, "decodes")

        sets = [write_all_formats(Path(scratch, str(count)), count) for count in (1400, 14_000)]
        for name in sets[0]:
            seconds = (least_seconds(readers[name]) for readers in sets)
            yield growth(f"loading {name}, 1,400 to 14,000 images", *seconds)
        yield growth("the audit, 1,400 to 14,000 images", *(auditing(readers["coco"]()) for readers in sets))
