"""Relative global histogram stretching."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from uiebench.images import Image, level_counts
from uiebench.options import Annotated, Field, Positive
from uiebench_enhancers.operations.colour import by_strips, lab_to_rgb, rgb_to_lab
from uiebench_enhancers.operations.histograms import LEVELS, apply_tables, stretch, trimmed_range

# Keeps a value that should be whole, such as white's lightness of 100, from being truncated to the one below.
_ROUND_OFF = 2e-5


def enhance(
    image: Image,
    *,
    clip: Annotated[float, Field(ge=0, lt=0.5)] = 0.01,
    chroma_gain: Positive = 1.3,
    swap_red_blue: bool = True,
) -> Image:
    """Stretches each channel, then stretches Lab lightness and raises weak chroma by up to `chroma_gain`.

    Huang et al., "Shallow-water Image Enhancement Using Relative Global Histogram Stretching Based on
    Adaptive Parameter Acquisition", MMM 2018. Lightness loses `clip` of its pixels at each end.

    It follows the authors' code, which has a plain minimum-to-maximum stretch in place of the paper's colour
    equalisation and relative stretch, and truncates lightness to whole numbers. That code also converts BGR
    to Lab as though it were RGB, which `swap_red_blue=False` corrects. It fails on a channel or a lightness
    with no range; here they are left as they are.
    """
    tables = []
    for channel in range(3):
        low, high = np.flatnonzero(level_counts(image, channel))[[0, -1]]
        tables.append((LEVELS - low) * 255 // (high - low) if low < high else LEVELS)
    reorder = _swapped if swap_red_blue else np.asarray
    lab = rgb_to_lab(reorder(apply_tables(image, tables)))
    low, high = map(int, trimmed_range(lab[..., 0] + _ROUND_OFF, clip))

    def adjust(strip: NDArray[np.float32]) -> Image:
        adjusted = strip * np.exp((1 - np.abs(strip) / 128) * math.log(chroma_gain))
        lightness = strip[..., 0] + _ROUND_OFF
        adjusted[..., 0] = np.floor(100 * stretch(lightness, low, high)) if low < high else lightness
        return reorder(lab_to_rgb(adjusted))

    return by_strips(adjust, lab)


def _swapped(image: Image) -> Image:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
