"""Reduced copies of pictures, labels and predictions.

An overlay has `boxes`, each `[left, top, right, bottom, class, score]` in fractions of the picture, and may
name a `mask`: a grey PNG in which 0 is unpainted, `IGNORE` is ignored, and any other value is a class + 1.
Classes are positions in the comparison's `classes`, which leaves out a semantic mask's class 0.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import xxhash

from uiebench.data import Picture, Prediction, Record
from uiebench.errors import InputError
from uiebench.evaluation import TASKS
from uiebench.evaluation.overlay import Overlay
from uiebench.images import Image, Size, encode, fit_within, read_image, resize, size_of
from uiebench.options import Task
from uiebench.results.output_folder import OutputFolder

Json: TypeAlias = dict[str, Any]
Box: TypeAlias = tuple[float, float, float, float]

_SIDE = 560
_QUALITY = 85


class ExampleFiles:
    def __init__(self, out: OutputFolder, folder: str) -> None:
        self._out, self._folder = out, folder

    def picture(
        self, name: str, picture: Picture | None, crop: Box | None = None, bit_depth: int | None = None
    ) -> str | None:
        """The name of the reduced copy, or None if the pixels are gone."""
        if picture is None:
            return None
        file = f"{self._folder}/{name}.jpg"
        if file in self._out.touched:
            return file
        try:
            key = (
                f"{xxhash.xxh3_64_hexdigest(picture.path.read_bytes())} {crop} {bit_depth} {_SIDE} {_QUALITY}"
            )
            if self._out.is_current(file, key):
                return file
            content = _reduced(read_image(picture.path, bit_depth), picture.size, crop)
        except (OSError, InputError):
            return None  # Pruned from the store since the run planned it.

        def write(path: Path) -> None:
            path.write_bytes(content)

        self._out.write(file, write, key)
        return file

    def labels(self, name: str, record: Record, task: Task) -> Json:
        return self._saved(
            name, TASKS[task].label_overlay(record, fit_within(record.size, _SIDE)), record.size
        )

    def prediction(self, name: str, prediction: Prediction, size: Size, task: Task) -> Json:
        return self._saved(name, TASKS[task].overlay(prediction, size, fit_within(size, _SIDE)), size)

    def _saved(self, name: str, overlay: Overlay, size: Size) -> Json:
        saved: Json = {"boxes": self.boxes(overlay.boxes, overlay.labels, (0, 0, *size), overlay.scores)}
        if overlay.painted is not None:
            saved["mask"] = f"{self._folder}/{name}.png"
            self._out.write_bytes(saved["mask"], encode(overlay.painted))
        return saved

    @staticmethod
    def boxes(boxes: Any, labels: Iterable[int], frame: Box, scores: Any = None) -> list[list[Any]]:
        """The boxes that reach into `frame`, cut to it."""
        start, size = np.tile(frame[:2], 2), np.tile(np.subtract(frame[2:], frame[:2]), 2)
        fractions = ((np.reshape(boxes, (-1, 4)) - start) / size).clip(0, 1).round(4).tolist()
        rounded = [None] * len(fractions) if scores is None else np.round(scores, 2).tolist()
        return [
            [*box, int(label), score]
            for box, label, score in zip(fractions, labels, rounded, strict=True)
            if box[2] > box[0] and box[3] > box[1]
        ]


def _reduced(image: Image, original: Size, crop: Box | None) -> bytes:
    if crop:
        left, top, right, bottom = np.multiply(crop, np.tile(np.divide(size_of(image), original), 2)).astype(
            int
        )
        image = image[top : max(bottom, top + 1), left : max(right, left + 1)]
    return encode(resize(image, fit_within(size_of(image), _SIDE)), ".jpg", quality=_QUALITY)
