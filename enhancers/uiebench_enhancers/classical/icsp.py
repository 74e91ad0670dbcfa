"""ICSP: restoration of unevenly lit images under the illumination channel sparsity prior."""

import cv2
import numpy as np
from numpy.typing import NDArray

from uiebench.images import Image
from uiebench.options import Annotated, Field, Fraction, NonNegative, Positive
from uiebench_enhancers.operations.colour import luma, to_float, to_uint8
from uiebench_enhancers.operations.filters import box_mean, gaussian_blur, guided_filter, local_min
from uiebench_enhancers.operations.histograms import colours_at_largest


def enhance(
    image: Image,
    *,
    dehazing: Fraction = 0.3,
    window: Annotated[int, Field(ge=1, le=1000)] = 15,
    radius: Annotated[int, Field(ge=1, le=1000)] = 4,
    brightening: Fraction = 0.6,
    restraint: Positive = 0.05,
    sharpening: NonNegative = 1.5,
) -> Image:
    """Inverts a haze model with uneven illumination, then sharpens.

    After Hou et al., "Non-Uniform Illumination Underwater Image Restoration via Illumination Channel Sparsity
    Prior", IEEE TCSVT 2024. Transmission comes from the red-channel prior (`dehazing`, `window`).
    Illumination is each channel's mean within `radius`, to the power `brightening`. `restraint` ties the
    scene to the image where little light arrives, and `sharpening` weights an unsharp mask.

    The authors' code is sealed, and the paper's energy is unknown, so its L0 prior and ADMM solver are not
    here. This is a closed-form stand-in with the three effects that the abstract names, on brightness, colour
    and detail. Everything but the model and the red-channel prior is a guess, chosen on two published pairs.
    """
    light, transmission = _red_channel_prior(image, dehazing, window)
    restored = []
    for plane, ambient in zip(map(to_float, image.transpose(2, 0, 1)), light.tolist(), strict=True):
        # Least squares for plane = scene x reach + backscatter, with a pull towards the plane itself.
        reach = np.maximum(box_mean(plane, radius), 0.1) ** brightening * transmission
        direct = plane - ambient * (1 - transmission)
        scene = (reach * direct + restraint * plane) / (reach * reach + restraint)
        restored.append(to_uint8(scene + sharpening * (scene - gaussian_blur(scene, 1.5))))
    return np.asarray(cv2.merge(restored))


def _red_channel_prior(
    image: Image, strength: float, window: int
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The water's colour and the transmission: a dark channel with red inverted (Galdran et al. 2015)."""
    red, green, blue = cv2.split(image)
    minima = [local_min(plane, window) for plane in (255 - red, green, blue)]
    haziest = colours_at_largest(image, np.minimum.reduce(minima), red.size // 10)
    light = haziest[haziest[:, 0].argmin()]
    limits = np.maximum([255 - light[0], light[1], light[2]], 1).astype(np.float32)
    haze = np.minimum.reduce([minimum / limit for minimum, limit in zip(minima, limits, strict=True)])
    return to_float(light), guided_filter(luma(image), 1 - strength * haze, 30, 1e-3).clip(0.2, 1)
