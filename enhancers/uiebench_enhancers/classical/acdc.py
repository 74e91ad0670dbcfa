"""ACDC: attenuated colour channel correction and detail-preserved contrast enhancement."""

import cv2
import numpy as np
from numpy.typing import NDArray

from uiebench.images import Image, size_of
from uiebench.options import Annotated, Field, Fraction, NonNegative
from uiebench_enhancers.operations.balance import channel_quantiles, channel_statistics, stretch_channels
from uiebench_enhancers.operations.colour import to_float, to_uint8
from uiebench_enhancers.operations.equalisation import adaptive_equalise, iterated_split, split_equalise
from uiebench_enhancers.operations.filters import gaussian_blur
from uiebench_enhancers.operations.histograms import LEVELS
from uiebench_enhancers.operations.pyramids import blend

_EXPOSURE = np.exp(-0.5 * ((LEVELS / 255 - 0.5) / 0.25) ** 2).astype(np.float32)


def enhance(
    image: Image,
    *,
    clip: Annotated[float, Field(ge=0, lt=0.5)] = 0.003,
    clip_limit: Fraction = 0.03,
    rayleigh: Annotated[float, Field(ge=0.1, le=10)] = 0.4,
    tiles: Annotated[int, Field(ge=1, le=256)] = 8,
    levels: Annotated[int, Field(ge=1, le=16)] = 5,
    sharpening: NonNegative = 0.5,
) -> Image:
    """Tops up the weak channels, blends a globally and a locally equalised version, and sharpens.

    Zhang, Wang and Li, "Underwater Image Enhancement by Attenuated Color Channel Correction and Detail
    Preserved Contrast Enhancement", IEEE JOE 2022. Each channel is stretched with a fraction `clip` lost at
    each end. The global version equalises either side of an iterated threshold; the local one is CLAHE
    (`clip_limit`, `tiles`) towards a Rayleigh distribution of scale `rayleigh`. They are blended over
    `levels` scales, and `sharpening` weights an unsharp mask at three scales.

    The authors' code is sealed but for its pyramids and saliency, and the paper's equations were not
    available. The stages follow its file names. The top-up, the exposure weight, the mask and every constant
    are guesses, chosen on the one published pair. That pair is too compressed to show how strong the
    sharpening is.
    """
    topped_up = _top_up(image)
    corrected = stretch_channels(topped_up, *channel_quantiles(topped_up, [clip, 1 - clip]))
    planes = [adaptive_equalise(corrected[..., channel], tiles, clip_limit, rayleigh) for channel in range(3)]
    versions = [split_equalise(corrected, iterated_split), np.asarray(cv2.merge(planes), np.uint8)]
    fused = blend(versions, [_weight(version) for version in versions], levels)
    return to_uint8(_sharpen(fused, sharpening), 1)


def _top_up(image: Image) -> Image:
    """Replaces a share of each channel by the strongest, as large as its mean's shortfall."""
    means, _ = channel_statistics(image)
    kept = means / means.max() if means.any() else np.ones(3)
    mix = np.diag(kept)
    mix[:, means.argmax()] += 1 - kept
    return np.asarray(cv2.transform(image, mix))


def _weight(version: Image) -> NDArray[np.float32]:
    """Middling exposure, plus the squared distance from the mean colour in HSV."""
    hsv = cv2.cvtColor(to_float(version), cv2.COLOR_RGB2HSV)
    offsets = cv2.transform(hsv, np.column_stack([np.eye(3), np.negative(cv2.mean(hsv)[:3])]))
    saliency = cv2.transform(np.square(offsets, out=offsets), np.array([[360.0**-2, 1, 1]]))
    return np.asarray(saliency + cv2.LUT(cv2.cvtColor(version, cv2.COLOR_RGB2GRAY), _EXPOSURE))


def _sharpen(values: NDArray[np.float32], strength: float) -> NDArray[np.float32]:
    """Adds the bands between blurs of sigma 1, 2 and 4. The finest counts more where it darkens."""
    fine = gaussian_blur(values, 1)
    # Halving and doubling blur by a variance of 2, and the two wide blurs get the rest at half size.
    halved = np.asarray(cv2.pyrDown(values), np.float32)
    blurs = gaussian_blur(halved, 0.5**0.5) + gaussian_blur(halved, 3.5**0.5)
    wide = cv2.pyrUp(blurs, dstsize=size_of(values))
    sharpened = values * (1 + strength)
    for term, weight in ((cv2.absdiff(values, fine), -0.5), (fine, -0.5), (wide, -0.25)):
        cv2.scaleAdd(term, weight * strength, sharpened, sharpened)
    return sharpened
