"""SUIM (Islam et al., IROS 2020)."""

from dataclasses import replace
from pathlib import Path

from uiebench.data import Dataset
from uiebench.datasets.formats import masks
from uiebench.datasets.reading.folders import require
from uiebench.options import MaskSplit

CLASSES = ("water", "diver", "plant", "wreck", "robot", "reef", "fish", "sea floor")
"""BW, HD, PF, WR, RO, RI, FV and SR in the paper. The index is the colour's three bits."""

TRAIN_FOLDER = "train_val"
TEST_FOLDERS = ("TEST", "test_val")


def load(*, root: Path) -> Dataset:
    """`root` holds `train_val/` and `TEST/`, each with `images/` and `masks/`."""
    dataset = masks.load(
        train=_split(require(root, TRAIN_FOLDER)),
        test=_split(require(root, *TEST_FOLDERS)),
        classes={name: (i // 4 * 255, i // 2 % 2 * 255, i % 2 * 255) for i, name in enumerate(CLASSES)},
    )
    return replace(dataset, extra_scores=("suim",))


def _split(folder: Path) -> MaskSplit:
    return MaskSplit(images=require(folder, "images"), masks=require(folder, "masks/whole", "masks"))
