"""Restoration based on image blurriness and light absorption."""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from uiebench.images import Image, level_counts
from uiebench.options import Annotated, Count, Field, Positive
from uiebench_enhancers.operations.colour import luma
from uiebench_enhancers.operations.filters import colour_guided_filter, local_max
from uiebench_enhancers.operations.haze import remove_haze
from uiebench_enhancers.operations.histograms import colours_at_largest, stretch
from uiebench_enhancers.operations.matting import matting_filter
from uiebench_enhancers.operations.morphology import fill_holes

# How scattering falls with the wavelengths of R, G and B, in nanometres.
_SCATTERING = 1.62517 - 0.00113 * np.array([620, 540, 450])


def enhance(
    image: Image,
    *,
    window: Count = 7,
    distance: Positive = 8.0,
    red_range: Positive = 7.0,
    min_transmission: Positive = 0.1,
    smoothing: Literal["matting", "guided"] = "matting",
    data_weight: Annotated[float, Field(ge=1e-5, le=100)] | None = None,
) -> Image:
    """Restores colour from a depth judged by redness where there is red light, and by blur where not.

    Peng and Cosman, "Underwater Image Restoration Based on Image Blurriness and Light Absorption", TIP 2017.
    The depths span `distance` metres, and red light falls to 1/e in `red_range` metres.

    It follows the authors' code, which smooths by matting. Its `data_weight` jumps from 1e-5 to 1e-2 at
    180,000 pixels, so that a picture's result depends on its size; give a value to fix it.
    `smoothing="guided"` takes a guided filter instead, which is far faster and gives other results.
    On a grey image that code divides by zero and gives black; here red alone stands in for red's lead.
    """
    grey = luma(image)
    if smoothing == "matting":
        smooth = matting_filter(image, data_weight or (1e-5 if grey.size < 180_000 else 1e-2))
    else:
        smooth = partial(colour_guided_filter, image, radius=window // 2, epsilon=0.01)
    sharpness = _sharpness(grey, window)
    light = _background_light(image, grey, smooth(sharpness))
    del grey
    nearness = smooth(_nearness(image, sharpness, light, window))
    del smooth

    contrasts = [
        max(channel.max() - level, level - channel.min())
        for channel, level in zip(cv2.split(image), light, strict=True)
    ]
    widest = np.argmax(contrasts)
    nearest = 1 - contrasts[widest] / max(light[widest], 255 - light[widest])
    attenuation = _SCATTERING / np.maximum(light / 255, 0.1)
    attenuation /= attenuation[0] * red_range
    transmission = np.multiply.outer(
        (-distance * attenuation).astype(np.float32), float(1 + nearest) - nearness
    )
    return remove_haze(image, light, np.exp(transmission, out=transmission), (min_transmission, math.inf))


def _sharpness(grey: NDArray[np.float32], window: int) -> NDArray[np.float32]:
    """How much the image changes when blurred at four scales. The paper calls this its blurriness map."""
    change = np.zeros_like(grey)
    for side in (9, 17, 33, 65):
        change += np.abs(grey - cv2.GaussianBlur(grey, (side, side), side, borderType=cv2.BORDER_REPLICATE))
    return fill_holes(local_max(change, window))


def _background_light(
    image: Image, grey: NDArray[np.float32], sharpness: NDArray[np.float32]
) -> NDArray[np.float64]:
    """Per channel, between the darkest and brightest of three candidates, by how bright the image is."""
    candidates = [
        image[_descend(grey, lambda part: cv2.meanStdDev(part)[1].item())].mean(axis=(0, 1)),
        image[_descend(sharpness, lambda part: cv2.mean(part)[0])].mean(axis=(0, 1)),
        colours_at_largest(image, -sharpness, grey.size // 1000, "last-by-column").mean(axis=0),
    ]
    bright = np.array(
        [_switch(level_counts(image, channel)[128:].sum() / grey.size, 0.2) for channel in range(3)]
    )
    return bright * np.max(candidates, axis=0) + (1 - bright) * np.min(candidates, axis=0)


def _descend(plane: NDArray[np.float32], cost: Callable[[NDArray[np.float32]], float]) -> tuple[slice, slice]:
    """Steps into the cheapest quarter until about 1/1024 of the plane is left."""
    rows, columns = (slice(0, length) for length in plane.shape)
    while True:
        quarters = [(y, x) for y in _halves(rows) for x in _halves(columns)]
        rows, columns = min(quarters, key=lambda quarter: cost(plane[quarter]))
        height, width = plane[rows, columns].shape
        if (height - 1) * (width - 1) <= max(plane.size // 1024, 1):
            return rows, columns


def _halves(span: slice) -> list[slice]:
    middle = (span.start + span.stop) // 2 + 1
    return [slice(span.start, middle), slice(middle, span.stop)] if middle < span.stop else [span]


def _nearness(
    image: Image, sharpness: NDArray[np.float32], light: NDArray[np.float64], window: int
) -> NDArray[np.float32]:
    """Red's lead over green and blue in bright water, red in dim water, and sharpness where red is gone."""
    red, green, blue = (local_max(channel, window) for channel in cv2.split(image))
    lead = np.subtract(red, np.maximum(green, blue), dtype=np.float32)
    by_red = stretch(red.astype(np.float32))
    by_lead = stretch(lead) if np.ptp(lead) else by_red
    bright, has_red = _switch(light.mean() / 255, 0.5), _switch(cv2.mean(image)[0] / 255, 0.1)
    return has_red * (bright * by_lead + (1 - bright) * by_red) + (1 - has_red) * stretch(sharpness)


def _switch(value: float, threshold: float) -> float:
    return 1 / (1 + math.exp(-32 * (value - threshold)))
