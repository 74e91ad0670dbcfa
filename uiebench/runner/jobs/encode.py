"""Passing some of an arm's images through a model's frozen encoder."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from uiebench.data import Picture
from uiebench.options import Training
from uiebench.plugins.configuring import load
from uiebench.runner.worker import Status
from uiebench.spec import Code
from uiebench.store.entries import locked_if_missing, mark_complete

FEATURES = "features.npy"
_AT_ONCE = 8
_loaded: dict[str, Any] = {}


@dataclass(frozen=True)
class Encode:
    encoder: Code
    training: Training
    options: Mapping[str, Any]
    encoder_key: str
    pictures: Sequence[Picture]
    folder: Path

    def __call__(self, status: Status) -> float:
        """Returns the seconds that an image took."""
        with locked_if_missing(self.folder) as needed:
            if not needed:
                return 0.0
            if self.encoder_key not in _loaded:
                _loaded.clear()  # The last one stays for the worker's next job.
                _loaded[self.encoder_key] = load(self.encoder)(self.training, **self.options)
            began, rows = time.perf_counter(), []
            for start in range(0, len(self.pictures), _AT_ONCE):
                status.update(start / len(self.pictures), self.pictures[start].name)
                images = [picture.read() for picture in self.pictures[start : start + _AT_ONCE]]
                rows.append(_loaded[self.encoder_key](images))
            np.save(self.folder / FEATURES, np.concatenate(rows))
            mark_complete(self.folder)
            return (time.perf_counter() - began) / len(self.pictures)
