"""Does the missed-label search work? Deletes a tenth of the test boxes and counts those that come back.

python benchmarks/missed_labels.py SUITE [--cache DIR]

The suite needs a detection or instance model. What the store holds is not trained again, and no file of the
dataset is changed. A proposal that is not a deleted box may still be an object that the labels really missed.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from uiebench.analysis.missed_labels import propose
from uiebench.data import Dataset, Objects
from uiebench.evaluation.objects.boxes import overlaps, to_coco
from uiebench.results.study import Study
from uiebench.runner.run import compute

DELETED_SHARE = 0.1
REPEATS = 10


def with_boxes_deleted(dataset: Dataset, seed: int) -> tuple[Dataset, dict[str, Objects]]:
    """The dataset that is left, and each image's deleted objects. Crowds stay."""
    records = dataset.tested
    crowd = np.concatenate([record.objects.crowd for record in records])
    single = np.random.default_rng(seed).permutation(np.flatnonzero(~crowd))
    gone = np.isin(np.arange(len(crowd)), single[: round(DELETED_SHARE * len(single))])
    by_image = list(
        zip(records, np.split(gone, np.cumsum([len(r.objects) for r in records])[:-1]), strict=True)
    )
    left = tuple(replace(record, objects=record.objects.only(~each)) for record, each in by_image)
    deleted = {record.name: record.objects.only(each) for record, each in by_image}
    return replace(dataset, splits={"test": left}, folds=0), deleted


def came_back(proposals: pd.DataFrame, deleted: dict[str, Objects], classes: tuple[str, ...]) -> np.ndarray:
    """For each proposal, whether it is the first to match a deleted box of its class at IoU 0.5."""
    waiting, matched = dict(deleted), []
    boxes = to_coco(proposals[["left", "top", "right", "bottom"]].to_numpy(float))
    for image, name, box in zip(proposals["image"], proposals["class"], boxes, strict=True):
        objects = waiting[image]
        iou = overlaps(box[None], to_coco(objects.boxes), objects.crowd)[0]
        iou[objects.labels != classes.index(name)] = 0
        matched.append(iou.max(initial=0) >= 0.5)
        if matched[-1]:
            waiting[image] = objects.only(np.arange(len(objects)) != iou.argmax())
    return np.array(matched, bool)


def report(study: Study, name: str) -> None:
    dataset, repeats = study.datasets[name], []
    for seed in range(REPEATS):
        left, deleted = with_boxes_deleted(dataset, seed)
        repeats.append(
            came_back(propose(replace(study, datasets={name: left}), name), deleted, dataset.classes)
        )
    count = sum(map(len, deleted.values()))
    print(f"{name}: {len(propose(study, name))} proposals with the labels as they are.")
    print(f"With {count} boxes deleted (mean and range over {REPEATS} random deletions):")
    for top in sorted({min(10, count), count, 2 * count, max(map(len, repeats))}):
        back = [int(matched[:top].sum()) for matched in repeats]
        print(f"  {np.mean(back):.1f} ({min(back)} to {max(back)}) come back in the top {top}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--cache", type=Path)
    arguments = parser.parse_args()
    finished = compute(arguments.suite, cache=arguments.cache)
    names = dict.fromkeys(trial.dataset for trial in finished.trials if trial.task != "semantic")
    if not names:
        parser.error("the suite has no finished detection or instance trial")
    for each in names:
        report(finished, each)
