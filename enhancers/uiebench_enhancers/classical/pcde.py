"""PCDE: piecewise colour correction and dual-prior optimised contrast enhancement."""

import cv2
import numpy as np
from numpy.typing import NDArray

from uiebench.images import Image
from uiebench.options import Annotated, Field, Fraction, NonNegative, Positive
from uiebench_enhancers.operations.balance import channel_quantiles, channel_statistics
from uiebench_enhancers.operations.colour import to_float, to_uint8
from uiebench_enhancers.operations.filters import amplify_contrast
from uiebench_enhancers.operations.histograms import LEVELS, apply_tables, stretch, trimmed_range
from uiebench_enhancers.operations.layers import base_layer


def enhance(
    image: Image,
    *,
    peak: Positive = 400.0,
    colour_only: bool = False,
    base_weight: NonNegative = 0.25,
    detail_weight: NonNegative = 0.025,
    rounds: Annotated[int, Field(ge=1, le=30)] = 20,
    radius: Annotated[int, Field(ge=1, le=1000)] = 12,
    gain: Positive = 1.75,
    gamma: Positive = 0.65,
    detail_gain: NonNegative = 1.25,
    detail_power: Positive = 0.88,
    clip: Annotated[float, Field(ge=0, lt=0.5)] = 0.005,
    saturation: Fraction = 0.8,
) -> Image:
    """Corrects each channel in two straight pieces, then enhances a base and a detail layer of HSV value.

    Zhang et al., "Underwater Image Enhancement via Piecewise Color Correction and Dual Prior Optimized
    Contrast Enhancement", IEEE SPL 2023. Above its mean, a channel's slope is `peak` over its highest level.
    The layers come from `rounds` of ADMM with an L1 prior (`base_weight`) and an L0 prior (`detail_weight`).
    The base gets local contrast (`radius`, `gain`) and `gamma`, the detail `detail_power` and `detail_gain`.
    Their sum is stretched with a fraction `clip` lost at each end, and saturation is multiplied by
    `saturation`.

    The authors' code is sealed. The priors, `rounds`, `gamma` and `detail_power` are the paper's as a third
    party quotes them. It also quotes 2 for both gains, which matched the authors' results less well. The two
    slopes, the clipping, the stretch and the other constants are guesses, chosen on three published pairs.
    None of those has a channel whose mean is above 172, and brighter images can lose their highlights.

    `colour_only` stops after the first stage, which is what the PCDE picture in Awad et al.'s study of
    enhancement and detection (J. Imaging 12(1), 18) shows.
    """
    corrected = _correct_colour(image, peak)
    if colour_only:
        return corrected
    hsv = np.asarray(cv2.cvtColor(to_float(corrected), cv2.COLOR_RGB2HSV), np.float32)
    value = hsv[..., 2].copy()
    base = base_layer(value, base_weight, detail_weight, rounds)
    detail = value - base
    largest = max(float(np.abs(detail).max()), 1e-6)
    layers = _fill_range(amplify_contrast(base, radius, gain), 0) ** gamma
    layers += np.copysign(detail_gain * largest * np.abs(detail / largest) ** detail_power, detail)
    hsv[..., 2] = _fill_range(layers, clip)
    hsv[..., 1] *= saturation
    return to_uint8(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB))


def _fill_range(values: NDArray[np.float32], clip: float) -> NDArray[np.float32]:
    """Clips to 0..1 and stretches, unless what would be stretched is little more than noise."""
    values = values.clip(0, 1)
    low, high = trimmed_range(values, clip)
    return stretch(values, low, high) if high - low > 0.05 else values


def _correct_colour(image: Image, peak: float) -> Image:
    """Sends each channel's mean to the largest mean, with one slope below it and another above."""
    means, _ = channel_statistics(image)
    reference = means.max()
    below = reference / max(255 - means.min(), 1)
    above = peak / np.maximum(channel_quantiles(image, [1])[0], 1)
    offsets = LEVELS - means[:, None]
    return apply_tables(image, reference + offsets * np.where(offsets > 0, above[:, None], below))
