"""Conversions between 8-bit sRGB, floats on 0..1, luma and CIE Lab."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from uiebench.images import Image

White: TypeAlias = Literal["d65", "d50"]
"""`d65` is the white of MATLAB's `rgb2lab` and of scikit-image; `d50` that of MATLAB's `makecform`."""

_STRIP_PIXELS = 16384
_PRIMARIES = {
    "d65": [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]],
    "d50": [[0.436066, 0.385147, 0.143066], [0.222488, 0.716873, 0.060608], [0.013916, 0.097076, 0.714096]],
}
_TO_XYZ = {white: np.divide(rows, np.sum(rows, axis=1, keepdims=True)) for white, rows in _PRIMARIES.items()}
_FROM_XYZ = {white: np.linalg.inv(matrix) for white, matrix in _TO_XYZ.items()}
_LAB_PER_ROOT = np.array([[0, 116, 0, -16], [500, -500, 0, 0], [0, 200, -200, 0]], np.float64)
_ROOT_PER_LAB = np.linalg.inv(np.vstack([_LAB_PER_ROOT, [0, 0, 0, 1]]))[:3]
_LAB_CODING = np.array([[2.55, 0, 0, 0], [0, 1, 0, 128], [0, 0, 1, 128]])
_LAB_DECODING = np.linalg.inv(np.vstack([_LAB_CODING, [0, 0, 0, 1]]))[:3]


def _linear(encoded: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


_LINEAR = _linear(np.arange(256) / 255).astype(np.float32)
# The nearest 8-bit level to each of 65,536 steps of linear light.
_ENCODED = np.searchsorted(_linear(np.arange(0.5, 255) / 255), np.linspace(0, 1, 65536)).astype(np.uint8)


def to_float(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """8-bit levels as floats on 0..1."""
    return np.divide(pixels, np.float32(255), dtype=np.float32)


def to_uint8(values: NDArray[Any], scale: float = 255) -> NDArray[np.uint8]:
    """Floats times `scale`, clipped to 0..255 and rounded half up, as MATLAB does."""
    levels = values * scale
    levels += 0.5
    return np.clip(levels, 0, 255, out=levels).astype(np.uint8)


def luma(image: Image) -> NDArray[np.float32]:
    """BT.601 grey on 0..1, unrounded."""
    return by_strips(lambda strip: cv2.cvtColor(to_float(strip), cv2.COLOR_RGB2GRAY), image)


def by_strips(convert: Callable[[NDArray[Any]], NDArray[Any]], pixels: NDArray[Any]) -> NDArray[Any]:
    """Applies a pixel-by-pixel function to a few rows at a time, to keep its temporaries in the cache."""
    rows = max(_STRIP_PIXELS // pixels.shape[1], 1)
    first = convert(pixels[:rows])
    if rows >= len(pixels):
        return first
    converted = np.empty((len(pixels), *first.shape[1:]), first.dtype)
    converted[:rows] = first
    for top in range(rows, len(pixels), rows):
        converted[top : top + rows] = convert(pixels[top : top + rows])
    return converted


def rgb_to_lab(image: Image, white: White = "d65") -> NDArray[np.float32]:
    """Lab with lightness on 0..100. OpenCV's own conversion interpolates in a table, and is less exact."""
    return by_strips(lambda strip: linear_to_lab(np.asarray(cv2.LUT(strip, _LINEAR)), white), image)


def linear_to_lab(linear: NDArray[np.float32], white: White = "d65") -> NDArray[np.float32]:
    """Lab of linear RGB on 0..1."""
    xyz = np.asarray(cv2.transform(linear, _TO_XYZ[white]), np.float32)
    _cube_roots(xyz.reshape(-1))
    return np.asarray(cv2.transform(xyz, _LAB_PER_ROOT))


def lab_to_rgb(lab: NDArray[np.float32], white: White = "d65") -> Image:
    """The 8-bit image of Lab values, clipped to the sRGB gamut."""

    def convert(strip: NDArray[np.float32]) -> Image:
        xyz = np.asarray(cv2.transform(strip.astype(np.float32, copy=False), _ROOT_PER_LAB), np.float32)
        _cubes(xyz.reshape(-1))
        levels = np.empty(strip.shape, np.uint8)
        linear = np.asarray(cv2.transform(xyz, _FROM_XYZ[white]), np.float32)
        _encode(linear.reshape(-1), _ENCODED, levels.reshape(-1))
        return levels

    return by_strips(convert, lab)


def encode_lab(lab: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Lab in 8 bits: lightness times 2.55, and a and b plus 128."""
    return to_uint8(cv2.transform(lab, _LAB_CODING), 1)


def decode_lab(coded: NDArray[np.uint8]) -> NDArray[np.float32]:
    return np.asarray(cv2.transform(coded.astype(np.float32), _LAB_DECODING))


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def _cube_roots(values: NDArray[np.float32]) -> None:
    """Lab's compression. Two Halley steps from a square root vectorise; the C library's cbrt does not."""
    for i in range(len(values)):
        value = values[i]
        root = np.float32(0.14) + np.float32(0.9) * np.sqrt(abs(value))
        for _ in range(2):
            cube = root * root * root
            root -= root * (cube - value) / (cube + cube + value)
        values[i] = (
            root if value > np.float32(216 / 24389) else np.float32(841 / 108) * value + np.float32(4 / 29)
        )


@njit(cache=True, nogil=True)
def _cubes(values: NDArray[np.float32]) -> None:
    for i in range(len(values)):
        root = values[i]
        values[i] = (
            root * root * root if root > 6 / 29 else (root - np.float32(4 / 29)) * np.float32(108 / 841)
        )


@njit(cache=True, nogil=True)
def _encode(linear: NDArray[np.float32], table: NDArray[np.uint8], levels: NDArray[np.uint8]) -> None:
    for i in range(len(linear)):
        levels[i] = table[min(max(int(linear[i] * np.float32(65535) + np.float32(0.5)), 0), 65535)]
