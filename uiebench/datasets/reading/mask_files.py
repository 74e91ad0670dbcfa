"""Semantic masks stored as images: of class values, or of colours."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from uiebench.data import IGNORE
from uiebench.errors import InputError, abbreviated_list
from uiebench.images import Mask, Size, level_counts, read_image, read_values, runs_of, size_of, upright

Rgb = tuple[int, int, int]

_SUIM_EXTRA_ROWS = 55
NOISE = 48
"""How far lossy compression moves a colour inside a region. Borders move further, but are thin."""
FEW_COLOURS = 8
"""A lossless mask with no more stray colours than this was never compressed."""


def is_jpeg(path: Path) -> bool:
    return path.suffix.lower() in {".jpg", ".jpeg"}


@dataclass(frozen=True)
class MaskFile:
    path: Path
    orientation: int
    """The EXIF orientation of the image that it labels."""

    def read(self, size: Size) -> Mask:
        return self.read_with_repairs(size)[0]

    def read_with_repairs(self, size: Size) -> tuple[Mask, tuple[str, ...]]:
        """The mask, and the kinds of repair that it needed."""
        mask, repairs = self.decode()
        width, height = size
        if size_of(mask) == size:
            return mask, repairs
        if size_of(turned := upright(mask, self.orientation)) == size:
            return turned, (*repairs, "labels-turned")
        if size_of(mask) == (width, height + _SUIM_EXTRA_ROWS):
            return mask[:height], (*repairs, "mask-cropped")
        raise InputError(
            f"{self.path}: the mask is {mask.shape[1]}x{mask.shape[0]} but its image is {width}x{height}."
        )

    def decode(self) -> tuple[Mask, tuple[str, ...]]:
        raise NotImplementedError


@dataclass(frozen=True)
class IndexMask(MaskFile):
    values: tuple[int, ...]
    """Each class's value in the file. 255 is ignored unless it is one of them."""

    def decode(self) -> tuple[Mask, tuple[str, ...]]:
        if is_jpeg(self.path):
            raise InputError(
                f"{self.path}: JPEG noise changes a mask's values. Give `classes` as colours, such as"
                " {water: [0, 0, 0], fish: [255, 255, 255]}, or export the masks again as PNG."
            )
        stored = read_indices(self.path)
        present = np.flatnonzero(level_counts(stored))
        if unknown := sorted(set(present.tolist()) - {*self.values, IGNORE}):
            raise InputError(
                f"{self.path}: no class has the value {abbreviated_list(unknown)}."
                f" The classes have {abbreviated_list(self.values, 12)}."
            )
        table = np.full(256, IGNORE, np.uint8)
        table[list(self.values)] = range(len(self.values))
        return np.asarray(cv2.LUT(stored, table)), ()


@dataclass(frozen=True)
class LayeredMask(MaskFile):
    """One black-and-white file for each class. `path` is the bottom layer, and the background is 0."""

    above: tuple[Path, ...]
    labels: tuple[int, ...]

    def decode(self) -> tuple[Mask, tuple[str, ...]]:
        mask, overlaps = None, False
        for path, label in zip((self.path, *self.above), self.labels, strict=True):
            layer = read_indices(path)
            mask = np.zeros_like(layer) if mask is None else mask
            if layer.shape != mask.shape:
                raise InputError(f"{path}: its size differs from that of {self.path}.")
            inside = layer > (127 if layer.max() > 127 else 0)
            overlaps = overlaps or bool(mask[inside].any())
            mask[inside] = label
        assert mask is not None
        return mask, ("masks-overlap",) if overlaps else ()


@dataclass(frozen=True)
class ColourMask(MaskFile):
    colours: tuple[Rgb, ...]
    ignore: Rgb | None = None

    def decode(self) -> tuple[Mask, tuple[str, ...]]:
        image = read_image(self.path)
        palette = np.array([*self.colours, self.ignore] if self.ignore else self.colours, np.int32)
        colours, run_colours, run_lengths = colour_runs(image)
        distances = np.stack([((colours - each) ** 2).sum(axis=1) for each in palette])
        nearest, error = distances.argmin(axis=0), distances.min(axis=0)

        def painted(value_of_colour: NDArray[np.generic]) -> Mask:
            return np.repeat(value_of_colour.astype(np.uint8)[run_colours], run_lengths).reshape(
                image.shape[:2]
            )

        if error.any():
            self._refuse_indices(colours)
            far = error > NOISE**2
            if is_jpeg(self.path) or np.count_nonzero(error) > FEW_COLOURS:
                if far.any():
                    self._refuse_colour(image, _solid(painted(far), 7))
            else:  # A solid region of an exact colour is a class, however near to another.
                self._refuse_colour(image, painted(far) | _solid(painted(error > 0), 3))
        mask = painted(np.where(nearest < len(self.colours), nearest, IGNORE))
        return mask, ("mask-colours-snapped",) if error.any() else ()

    def _refuse_indices(self, found: NDArray[np.int32]) -> None:
        small = found[found.max(axis=1) < IGNORE]  # White may be an index mask's ignored pixels.
        if (found == found[:, :1]).all() and 0 < small.max(initial=0) < len(self.colours):
            raise InputError(
                f"{self.path}: the mask holds class indices, not colours."
                " Read it with `use: masks` and a plain list of `classes`."
            )

    def _refuse_colour(self, image: NDArray[np.uint8], stray: Mask) -> None:
        if stray.any():
            row, column = divmod(int(stray.argmax()), stray.shape[1])
            raise InputError(
                f"{self.path}: no class has the colour {image[row, column].tolist()} at x={column}, y={row}."
                " Add it to `classes`, or give it as `ignore`."
            )


def _solid(region: Mask, side: int) -> Mask:
    return np.asarray(cv2.erode(region, np.ones((side, side), np.uint8), borderValue=0))


def colour_runs(image: NDArray[np.uint8]) -> tuple[NDArray[np.int32], NDArray[np.intp], NDArray[np.intp]]:
    """The distinct colours, then each run's colour and length."""
    packed, lengths = runs_of(np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2RGBA)).view(np.uint32))
    distinct, run_colours = np.unique(packed, return_inverse=True)
    colours = distinct.view(np.uint8).reshape(-1, 4)[:, :3].astype(np.int32)
    return colours, run_colours, lengths


def read_indices(path: Path) -> Mask:
    """The values in a grey, palette, 1-bit or 16-bit image, or in an RGB one whose channels are equal."""
    values = read_values(path, as_rgb=False)
    if values.ndim == 3:
        if values.shape[2] > 2 and (values[..., :3] != values[..., :1]).any():
            raise InputError(
                f"{path}: the mask has colours where class indices are expected."
                " Only labels may have colours, and then each of the `classes` needs one."
            )
        values = values[..., 0]
    indices = values.astype(np.uint8)
    if values.dtype != np.uint8 and (wrong := indices != values).any():
        raise InputError(f"{path}: the mask holds {values[wrong][0]}, but class indices run from 0 to 255.")
    return indices
