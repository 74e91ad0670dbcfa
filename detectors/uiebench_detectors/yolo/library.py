"""Ultralytics, imported with no way to the network and no hold on the process."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from unittest.mock import patch

import cv2
import numpy as np
import PIL.Image
import torch

SWITCHES = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "0", "YOLO_VERBOSE": "0"}


@contextmanager
def _contained() -> Iterator[None]:
    """The import would probe the network, write settings to the home folder, and patch other libraries."""
    os.environ.update(SWITCHES)  # These stay set, since it may read them later.
    threads = cv2.getNumThreads()
    with (
        TemporaryDirectory() as settings,
        patch.dict(os.environ, YOLO_CONFIG_DIR=settings),
        patch.object(torch, "save", torch.save),
        patch.object(PIL.Image, "open", PIL.Image.open),
        patch.multiple(cv2, imread=cv2.imread, imwrite=cv2.imwrite, imshow=cv2.imshow),
        np.printoptions(),
        warnings.catch_warnings(),
    ):
        yield
    cv2.setNumThreads(threads)


with _contained():
    from ultralytics.nn import modules, tasks
    from ultralytics.utils import DEFAULT_CFG_DICT, ROOT, YAML
    from ultralytics.utils.downloads import GITHUB_ASSETS_NAMES

__all__ = ["DEFAULT_CFG_DICT", "GITHUB_ASSETS_NAMES", "ROOT", "YAML", "modules", "tasks"]
