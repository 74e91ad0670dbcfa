"""Whole `retrain` studies from a cold store, beside `study_baseline.py`."""

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
from figures import Figure, Inputs
from timing import wall_seconds

from uiebench.datasets.formats import suim
from uiebench.results import read_table

SUITE = {"enhancers": ["clahe"], "metrics": ["uiqm", "uciqe", "ccf", "entropy"], "seeds": 1}
# Few steps favour the script, since uiebench's audit and report then count for more.
FPN = {"use": "fpn", "encoder": "resnet18", "size": [256, 256], "batch_size": 8, "steps": 50}
FASTER_RCNN = {
    "use": "faster-rcnn",
    "encoder": "resnet18",
    "channels": 128,
    "rois": 128,
    "size": [512, 384],
    "batch_size": 4,
    "steps": 40,
}
OBJECTS, SMALLEST_OBJECT = ("diver", "robot", "fish"), 200


def boxes_around_regions(root: Path, work: Path) -> dict:
    """A COCO dataset of SUIM's photographs."""
    dataset = {"use": "coco"}
    for split, records in suim.load(root=root).splits.items():
        images, objects = [], []
        for number, record in enumerate(records):
            width, height = record.size
            images.append({"id": number, "file_name": record.name, "width": width, "height": height})
            mask = record.read_mask()
            for label, name in enumerate(OBJECTS, 1):
                regions = cv2.connectedComponentsWithStats((mask == suim.CLASSES.index(name)).view("u1"))[2]
                objects += [
                    {"image_id": number, "category_id": label, "bbox": box, "area": area, "iscrowd": 0}
                    for *box, area in regions[1:].tolist()
                    if area >= SMALLEST_OBJECT
                ]
        labels = {
            "images": images,
            "annotations": [{"id": number, **each} for number, each in enumerate(objects, 1)],
            "categories": [{"id": label, "name": name} for label, name in enumerate(OBJECTS, 1)],
        }
        (file := work / f"{split}.json").write_text(json.dumps(labels))
        dataset[split] = {"images": str(records[0].path.parent), "annotations": str(file)}
    return dataset


def compared(dataset: dict, model: dict, metric: str, work: Path) -> Figure:
    file = work / "suite.yaml"
    entries = {"datasets": [dataset | {"duplicates": "keep"}], "models": [model | {"device": "cpu"}]}
    file.write_text(json.dumps(SUITE | entries))
    ours = wall_seconds("-m", "uiebench", "run", file, "--out", work / "out")
    theirs = wall_seconds(Path(__file__).with_name("study_baseline.py"), file, work)
    scores = (
        read_table(work / "out", "scores.csv").query(f"metric == '{metric}'")["value"],
        json.loads((work / "scores.json").read_text()),
    )
    shown = " against ".join(", ".join(f"{100 * value:.1f}" for value in each) for each in scores)
    remark = f"{ours:.0f} s against {theirs:.0f}; {metric} {shown}"
    return Figure(f"a study with `{model['use']}`, against a script", theirs / ours, "x", remark, at_least=2)


def figures(inputs: Inputs) -> Iterator[Figure]:
    with TemporaryDirectory() as name:
        yield compared({"use": "suim", "root": str(inputs.suim)}, FPN, "miou", Path(name))
    with TemporaryDirectory() as name:
        yield compared(boxes_around_regions(inputs.suim, Path(name)), FASTER_RCNN, "map", Path(name))
