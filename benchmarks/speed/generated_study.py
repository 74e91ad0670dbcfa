"""A labelled dataset and a suite so cheap that what is left to time is the runner."""

import json
import time
from pathlib import Path
from typing import Any

import numpy as np

from uiebench.images import resize_mask, write_image

ENHANCERS = 10
MODEL = Path(__file__).parents[2] / "tests/colour_model.py"
GAMMA = """
import cv2
import numpy as np
import uiebench

@uiebench.enhancer("gamma")
def gamma(image, *, power: float):
    return cv2.LUT(image, (255 * np.linspace(0, 1, 256) ** power).astype(np.uint8))
"""


def write_study(
    folder: Path, images: int, size: tuple[int, int], folds: int | None = None, **keys: Any
) -> Path:
    """Labelled images, a fifth of them for testing, and a suite of cheap enhancers."""
    generator, colours = np.random.default_rng(0), np.array([[20, 70, 110], [60, 110, 90], [90, 90, 120]])
    for index in range(images):
        split = folder / ("train" if index % 5 else "test")
        mask = resize_mask(generator.integers(3, size=(6, 8), dtype=np.uint8), size)
        image = colours[mask] + generator.normal(0, 12, (*mask.shape, 3)) + generator.normal(0, 8, 3)
        write_image(split / f"images/{index}.jpg", image.clip(0, 255).astype(np.uint8))
        write_image(split / f"masks/{index}.png", mask)
    (folder / "gamma.py").write_text(GAMMA)
    splits = {split: {"images": f"{split}/images", "masks": f"{split}/masks"} for split in ("train", "test")}
    suite = {
        "datasets": [{"use": "masks", "classes": ["water", "weed", "rock"], "folds": folds, **splits}],
        "plugins": ["gamma.py", str(MODEL)],
        "enhancers": [
            {"use": "gamma", "name": f"gamma{n}", "power": 0.55 + n / 10} for n in range(ENHANCERS)
        ],
    }
    (folder / "suite.yaml").write_text(json.dumps(suite | keys))
    time.sleep(2)  # The digest of a file that has only just been written is not remembered.
    return folder / "suite.yaml"
