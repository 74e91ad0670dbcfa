"""sRGB to 8-bit CIELAB under D50, as MATLAB's colour transforms give it. OpenCV offers D65 only."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from uiebench.images import Image
from uiebench.quality.kernel import kernel
from uiebench.quality.planes import Plane, split

_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)
_XYZ = np.array(
    [[0.4360747, 0.3850649, 0.1430804], [0.2225045, 0.7168786, 0.0606169], [0.0139322, 0.0971045, 0.7141733]]
)
_XYZ /= _XYZ.sum(axis=1, keepdims=True)


def to_lab_d50(image: Image) -> tuple[Plane, Plane, Plane]:
    """2.55 L, a + 128 and b + 128, rounded."""
    planes = split(image)
    _convert_in_place(*planes, np.empty((3, image.shape[1])), np.empty(image.shape[1], np.float32))
    return planes


@kernel
def _convert_in_place(
    first: Plane, second: Plane, third: Plane, line: NDArray[np.float64], roots: NDArray[np.float32]
) -> None:
    height, width = first.shape
    for y in range(height):
        # Short loops vectorise better than one long one.
        for x in range(width):
            red, green, blue = _LINEAR[first[y, x]], _LINEAR[second[y, x]], _LINEAR[third[y, x]]
            for axis in range(3):
                line[axis, x] = _XYZ[axis, 0] * red + _XYZ[axis, 1] * green + _XYZ[axis, 2] * blue
        for axis in range(3):
            for x in range(width):
                roots[x] = _rough_root(np.float32(line[axis, x]))
            for x in range(width):
                line[axis, x] = _compress(line[axis, x], np.float64(roots[x]))
        for x in range(width):
            fx, fy, fz = line[0, x], line[1, x], line[2, x]
            first[y, x] = np.int32(2.55 * (116 * fy - 16) + 0.5)
            second[y, x] = np.int32(500 * (fx - fy) + 128.5)
            third[y, x] = np.int32(200 * (fy - fz) + 128.5)


@kernel
def _rough_root(t: np.float32) -> np.float32:
    """t^(-1/3) to four digits. The library's cube root would not vectorise."""
    # A third of a float's bits is roughly a third of its logarithm, which comes within 4%.
    bits = np.float32(np.float32(t).view(np.int32))
    guess = np.int32(np.float32(0x54A21D2A) - bits * np.float32(1 / 3)).view(np.float32)
    return _refined(t, guess, np.float32)


@kernel
def _compress(t: float, rough_root: float) -> float:
    """CIELAB's f."""
    root = _refined(t, rough_root, np.float64)
    return t * root * root if t > 216 / 24389 else 841 / 108 * t + 4 / 29


@kernel
def _refined(t: Any, root: Any, real: Any) -> Any:
    """t^(-1/3) with four times the correct digits of `root`, by the series of (1 - error)^(-1/3)."""
    error = real(1) - (t * root) * (root * root)
    return root + (root * error) * (real(1 / 3) + error * (real(2 / 9) + error * real(14 / 81)))
