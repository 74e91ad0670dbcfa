"""The script that a researcher would write for a study, as the yardstick of `study.py`.

It decodes each image once for an arm, enhances and scores it, and keeps the resized arrays in memory. Then it
trains one model after another on all cores. It borrows uiebench's enhancers and metrics, which are far faster
than the public ones, and it saves no image and makes no audit, verdict or report. All of that favours it.
"""

import json
import os
import sys
from itertools import chain, islice, repeat
from pathlib import Path

import cv2
import numpy as np
import segmentation_models_pytorch as smp
import timm
import torch
import torch.nn.functional as F
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from torch.utils.data import DataLoader
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead

import uiebench

MEAN, DEVIATION = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]


class Segmentation:
    learning_rate, classes = 1e-3, 8

    def __init__(self, dataset: dict, options: dict) -> None:
        self.options, root = options, Path(dataset["root"])
        self.train, self.test = (sorted(root.glob(f"{split}/images/*")) for split in ("train_val", "TEST"))
        self.small_masks = [self.mask(path, options["size"]) for path in self.train]
        self.test_masks = [self.mask(path) for path in self.test]

    def mask(self, image: Path, size: list[int] | None = None) -> torch.Tensor:
        colours = cv2.imread(str(next(image.parents[1].glob(f"masks/{image.stem}.*"))))
        colours = cv2.resize(colours, size, interpolation=cv2.INTER_NEAREST_EXACT) if size else colours
        return torch.from_numpy((colours > 127) @ np.array([1, 2, 4], np.uint8))

    def network(self) -> torch.nn.Module:
        return smp.FPN(f"tu-{self.options['encoder']}", classes=self.classes)

    def loss(self, network: torch.nn.Module, images: torch.Tensor, batch: list[int], flip: bool):
        masks = torch.stack([self.small_masks[index] for index in batch]).long()
        return F.cross_entropy(network((images - MEAN) / DEVIATION), masks.flip(-1) if flip else masks)

    def predict(self, network: torch.nn.Module, images: torch.Tensor) -> torch.Tensor:
        return network((images - MEAN) / DEVIATION)

    def score(self, predictions) -> float:
        confusion = torch.zeros(self.classes, self.classes)
        for logits, mask in zip(predictions, self.test_masks, strict=True):
            found = F.interpolate(logits[None], mask.shape, mode="bilinear")[0].max(0).indices
            pairs = mask * self.classes + found
            confusion += pairs.flatten().bincount(minlength=self.classes**2).view_as(confusion)
        shared = confusion.diag()
        return (shared / (confusion.sum(0) + confusion.sum(1) - shared)).mean().item()


class Detection:
    learning_rate = 2e-4

    def __init__(self, dataset: dict, options: dict) -> None:
        self.options = options
        self.labels = {split: COCO(dataset[split]["annotations"]) for split in ("train", "test")}
        self.train, self.test = (
            [Path(dataset[split]["images"], image["file_name"]) for image in labels.imgs.values()]
            for split, labels in self.labels.items()
        )

    def scale(self, image: dict) -> torch.Tensor:
        return torch.tensor(self.options["size"] * 2) / torch.tensor([image["width"], image["height"]] * 2)

    def network(self) -> torch.nn.Module:
        channels, rois, (width, height) = (self.options[name] for name in ("channels", "rois", "size"))
        body = timm.create_model(self.options["encoder"], pretrained=True)
        levels = {f"layer{index + 1}": str(index) for index in range(4)}
        return FasterRCNN(
            BackboneWithFPN(body, levels, [64, 128, 256, 512], channels),
            min_size=height,
            max_size=width,
            rpn_anchor_generator=AnchorGenerator([(16 << level,) for level in range(5)], [(0.5, 1, 2)] * 5),
            rpn_pre_nms_top_n_train=4 * rois,
            rpn_post_nms_top_n_train=4 * rois,
            rpn_pre_nms_top_n_test=2 * rois,
            rpn_post_nms_top_n_test=2 * rois,
            box_head=TwoMLPHead(channels * 49, 4 * channels),
            box_predictor=FastRCNNPredictor(4 * channels, len(self.labels["train"].cats) + 1),
            box_batch_size_per_image=rois,
        )

    def loss(self, network: torch.nn.Module, images: torch.Tensor, batch: list[int], flip: bool):
        targets, labels = [], self.labels["train"]
        for index in batch:
            objects = labels.imgToAnns[index]
            boxes = torch.tensor([each["bbox"] for each in objects]).view(-1, 4) * self.scale(
                labels.imgs[index]
            )
            if flip:
                boxes[:, 0] = self.options["size"][0] - boxes[:, 0] - boxes[:, 2]
            boxes[:, 2:] += boxes[:, :2]
            classes = torch.tensor([each["category_id"] for each in objects], dtype=torch.long)
            targets.append({"boxes": boxes, "labels": classes})
        return sum(network(list(images), targets).values())

    def predict(self, network: torch.nn.Module, images: torch.Tensor) -> list[dict]:
        return network(list(images))

    def score(self, predictions) -> float:
        rows, labels = [], self.labels["test"]
        for index, found in enumerate(predictions):
            boxes = found["boxes"] / self.scale(labels.imgs[index])
            boxes[:, 2:] -= boxes[:, :2]
            rows.append(np.column_stack([[index] * len(boxes), boxes, found["scores"], found["labels"]]))
        evaluation = COCOeval(labels, labels.loadRes(np.concatenate(rows)), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
        return evaluation.stats[0]


def enhanced_arrays(paths: list[Path], arm: str, metrics: list[str], size: list[int]) -> torch.Tensor:
    arrays = []
    for path in paths:
        image = uiebench.enhance(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB), arm)
        for metric in metrics:
            uiebench.score(image, metric)
        arrays.append(cv2.resize(image, size, interpolation=cv2.INTER_AREA).transpose(2, 0, 1))
    return torch.from_numpy(np.stack(arrays)).contiguous()


def trained_score(task: Segmentation | Detection, train: torch.Tensor, test: torch.Tensor) -> float:
    network, steps, batch_size = task.network(), task.options["steps"], task.options["batch_size"]
    optimiser = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, task.learning_rate, steps, pct_start=0.1, cycle_momentum=False
    )
    loader = DataLoader(range(len(train)), batch_size, shuffle=True, drop_last=True)
    for batch in islice(chain.from_iterable(repeat(loader)), steps):
        images, flip = train[batch] / 255, bool(torch.rand(()) < 0.5)
        optimiser.zero_grad()
        task.loss(network, images.flip(-1) if flip else images, batch.tolist(), flip).backward()
        optimiser.step()
        schedule.step()
    network.eval()
    with torch.inference_mode():
        return task.score(
            each for images in test.split(batch_size) for each in task.predict(network, images / 255)
        )


def main(suite: dict, work: Path) -> None:
    torch.set_num_threads(os.cpu_count())
    (dataset,), (options,), scores = suite["datasets"], suite["models"], []
    task = (Segmentation if options["use"] == "fpn" else Detection)(dataset, options)
    for arm in ("raw", *suite["enhancers"]):
        arrays = [
            enhanced_arrays(paths, arm, suite["metrics"], options["size"])
            for paths in (task.train, task.test)
        ]
        for seed in range(suite["seeds"]):
            torch.manual_seed(seed)
            scores.append(trained_score(task, *arrays))
    (work / "scores.json").write_text(json.dumps(scores))


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2]))
