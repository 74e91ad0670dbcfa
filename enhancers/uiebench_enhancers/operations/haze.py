"""The haze model: image = scene x transmission + light x (1 - transmission)."""

from typing import Literal

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from uiebench.images import Image
from uiebench_enhancers.operations.filters import colour_guided_filter


def smooth_transmission(
    image: Image,
    transmission: NDArray[np.float32],
    method: Literal["guided", "matting"],
    radius: int,
    epsilon: float,
) -> NDArray[np.float32]:
    """Fits a blocky transmission to the image's edges. Matting has He et al.'s data weight, and no radius."""
    if method == "guided":
        return colour_guided_filter(image, transmission, radius, epsilon)
    # Imported here to spare the guided path SciPy's sparse solvers.
    from uiebench_enhancers.operations.matting import matting_filter

    return matting_filter(image, 1e-4)(transmission)


def remove_haze(
    image: Image,
    light: ArrayLike,
    transmission: NDArray[np.float32],
    limits: tuple[float, float],
    *,
    truncate: bool = False,
) -> Image:
    """The scene, given the light in 8-bit levels and one or three planes of transmission, held to `limits`.

    Levels are rounded, or truncated as NumPy scripts do.
    """
    scene = np.empty(image.shape, np.uint8)
    planes = np.ascontiguousarray(transmission, np.float32).reshape(-1, image.size // 3)
    colour = np.full(3, light, np.float64)
    low, high = map(float, limits)
    _invert(
        np.require(image, requirements=["C", "W"]).ravel(),
        colour,
        planes,
        low,
        high,
        0.0 if truncate else 0.5,
        scene.reshape(-1),
    )
    return scene


@njit(cache=True, nogil=True, error_model="numpy")
def _invert(
    levels: NDArray[np.uint8],
    light: NDArray[np.float64],
    planes: NDArray[np.float32],
    low: float,
    high: float,
    rounding: float,
    scene: NDArray[np.uint8],
) -> None:
    for channel in range(3):
        transmission, ambient = planes[channel % len(planes)], light[channel]
        source, target = levels[channel:], scene[channel:]
        for i in range(len(transmission)):
            level = (source[3 * i] - ambient) / min(max(transmission[i], low), high) + ambient
            target[3 * i] = np.int32(min(max(level + rounding, 0.0), 255.0))
