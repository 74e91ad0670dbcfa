"""The results that the authors of encrypted programs, or users of their code, have published."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

import uiebench
from uiebench.images import Image, encode, read_image, resize, size_of

Scores = list[tuple[float, float]]
"""For each pair, the enhancer's PSNR and the untouched input's."""

_CHOSEN_REDUCED = ("A_30_vflip", "bg_05_vflip", "blue_20_vflip")
CHOSEN_ON = {
    "acdc": ("ruod_figcrop",),
    "bayesret": _CHOSEN_REDUCED,
    "tebcf": (),
    "pcde": ("1", "2", "ruod_figcrop"),
    "icsp": ("Gl_70", "ruod_figcrop"),
    "wwpf": ("image",),
    "cbla": (),
    "mlle": ("317", *_CHOSEN_REDUCED),
}
"""The pairs that each method's structure and constants were chosen on. Its others are held out."""

_BOX_COLOURS = [(67, 20, 227), (10, 95, 215), (0, 230, 175), (255, 0, 170)]
# The reduced figures all lie a quarter of their own pixel right of and above the full-size picture.
_FIGURE_SHIFT = np.array([[1, 0, 0.425], [0, 1, -0.425]])


@dataclass(frozen=True)
class Pair:
    name: str
    source: Image
    expected: Image
    held_out: bool
    options: dict[str, Any] = field(default_factory=dict)
    jpeg: bool = False
    """Whether `expected` is a file that MATLAB wrote with its default JPEG settings."""
    compared: NDArray[np.bool_] | slice = field(default_factory=lambda: slice(None))

    def decibels(self, result: Image) -> float:
        """The PSNR of a result, after it has gone through what the published one went through."""
        if result.shape != self.expected.shape:
            shifted = cv2.warpAffine(
                result,
                _FIGURE_SHIFT,
                size_of(result),
                flags=cv2.INTER_LANCZOS4,
                borderMode=cv2.BORDER_REPLICATE,
            )
            result = resize(shifted, size_of(self.expected))
        elif self.jpeg:
            result = np.asarray(PIL.Image.open(BytesIO(encode(result, ".jpg", quality=75))))
        return cv2.PSNR(result[self.compared], self.expected[self.compared])


def pairs(reference_folder: Path, method: str) -> Iterator[Pair]:
    """The files `published/METHOD/NAME_in.*` and `NAME_out.*`.

    A `*_vflip` result is reduced and upside down. Both `*_figcrop` files have boxes drawn on them.
    """
    for path in sorted((reference_folder / "published" / method).glob("*_in.*")):
        name = path.stem.removesuffix("_in")
        source, expected = read_image(path), read_image(path.with_stem(f"{name}_out"))
        held_out = name not in CHOSEN_ON[method]
        if name.endswith("_vflip"):
            yield Pair(name, source, expected[::-1].copy(), held_out)
        elif name.endswith("_figcrop"):
            boxes = _drawn_boxes(source)
            filled = cv2.inpaint(source, boxes, 3, cv2.INPAINT_TELEA)
            # The PCDE tile is a function of each input level alone, so it shows only the colour stage.
            options = {"colour_only": True} if method == "pcde" else {}
            yield Pair(
                name, filled, expected, held_out, options, compared=(boxes | _drawn_boxes(expected)) == 0
            )
        else:
            yield Pair(name, source, expected, held_out, jpeg=path.suffix == ".jpg")


def scores(reference_folder: Path, method: str) -> tuple[Scores, Scores]:
    """The held-out pairs' scores, and those of the pairs that the method was chosen on."""
    held_out: Scores = []
    chosen_on: Scores = []
    for pair in pairs(reference_folder, method):
        result = uiebench.enhance(pair.source, method, **pair.options)
        (held_out if pair.held_out else chosen_on).append((pair.decibels(result), pair.decibels(pair.source)))
    return held_out, chosen_on


def _drawn_boxes(image: Image) -> NDArray[np.uint8]:
    """A mask of the detection boxes, their labels and the fringe that compression left around them."""
    near = [np.linalg.norm(image - np.float32(colour), axis=2) < 60 for colour in _BOX_COLOURS]
    closed = cv2.morphologyEx(np.any(near, axis=0).view(np.uint8), cv2.MORPH_CLOSE, np.ones((15, 15)))
    return cv2.dilate(closed, np.ones((9, 9)))
