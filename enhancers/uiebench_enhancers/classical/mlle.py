"""MLLE: minimal colour loss and locally adaptive contrast enhancement."""

import cv2
import numpy as np

from uiebench.images import Image
from uiebench.options import Annotated, Field, NonNegative, Positive
from uiebench_enhancers.operations.balance import channel_quantiles, channel_statistics, stretch_channels
from uiebench_enhancers.operations.colour import lab_to_rgb, rgb_to_lab, to_uint8
from uiebench_enhancers.operations.filters import amplify_contrast, gaussian_blur
from uiebench_enhancers.operations.histograms import LEVELS, apply_tables

_ATTENUATION = (1 - (LEVELS / 255) ** 1.2).astype(np.float32)


def enhance(
    image: Image,
    *,
    detail: NonNegative = 1.0,
    clip: Annotated[float, Field(ge=0, lt=0.5)] = 0.001,
    gamma: Positive = 0.9,
    radius: Annotated[int, Field(ge=1, le=1000)] = 30,
    gain: Positive = 1.8,
) -> Image:
    """Corrects colour where it is attenuated, then raises the local contrast of lightness.

    Zhang et al., "Underwater Image Enhancement via Minimal Color Loss and Locally Adaptive Contrast
    Enhancement", IEEE TIP 2022. `correct_colour` and `enhance_contrast` explain the options.

    The authors' code is sealed, and the equations come from third parties' rewrites. Those scale the gain by
    a ratio of variances, take one attenuation map for all channels and add a guided filter. Each of the three
    matched the authors' results less well, and is left out. The stretch, `gamma` and every constant but the
    attenuation's were chosen on four published pairs.
    """
    corrected = apply_tables(correct_colour(image, detail, clip), [255 * (LEVELS / 255) ** gamma] * 3)
    return enhance_contrast(corrected, radius, gain)


def correct_colour(image: Image, detail: float, clip: float) -> Image:
    """Tops up the weak channels from the strongest, most where they are dark, and stretches.

    `detail` weights an unsharp mask. The stretch loses a fraction `clip` of each channel at black, and about
    half as much at a white that the channels share.
    """
    means, _ = channel_statistics(image)
    shortfall = np.zeros((3, 3))
    shortfall[:, means.argmax()] = (means.max() - means) / max(means.max(), 1)
    levels = image.astype(np.float32)
    corrected = cv2.transform(levels, shortfall) * cv2.LUT(image, _ATTENUATION)
    corrected += (
        cv2.addWeighted(levels, 1 + detail, gaussian_blur(levels, 1), -detail, 0) if detail else levels
    )
    topped_up = to_uint8(corrected, 1)
    lows, highs = channel_quantiles(topped_up, [clip, 1 - clip / 2])
    return stretch_channels(topped_up, lows, np.where(highs > lows, highs.mean(), highs))


def enhance_contrast(image: Image, radius: int, gain: float) -> Image:
    """Amplifies lightness about its mean within `radius` by `gain`, and evens the means of Lab's a and b."""
    lab = rgb_to_lab(image)
    lab[..., 0] = amplify_contrast(lab[..., 0].copy(), radius, gain).clip(0, 100)
    means = np.add(cv2.mean(lab)[1:3], 128)
    weaker = lab[..., 1 + means.argmin()]
    weaker += (weaker + 128) * float(np.ptp(means) / means.sum())
    return lab_to_rgb(lab)
