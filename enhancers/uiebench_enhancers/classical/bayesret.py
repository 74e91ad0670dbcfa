"""BayesRet: Bayesian Retinex."""

import cv2
import numpy as np
from numpy.typing import NDArray

from uiebench.images import Image, level_counts
from uiebench.options import Annotated, Field, Fraction, Positive
from uiebench_enhancers.operations.balance import stretch_spread
from uiebench_enhancers.operations.colour import lab_to_rgb, rgb_to_lab, to_uint8
from uiebench_enhancers.operations.equalisation import adaptive_equalise
from uiebench_enhancers.operations.filters import gaussian_blur
from uiebench_enhancers.operations.histograms import LEVELS


def enhance(
    image: Image,
    *,
    spread: Positive = 2.5,
    sigma: Annotated[float, Field(gt=0, le=100)] = 2.0,
    clip_limit: Fraction = 0.01,
    darkest: Annotated[int, Field(ge=0, le=127)] = 30,
    brightest: Annotated[int, Field(ge=128, le=255)] = 235,
) -> Image:
    """Balances colour, splits lightness into reflectance and illumination, and equalises each.

    Zhuang, Li and Wu, "Bayesian Retinex Underwater Image Enhancement", EAAI 2021. Each channel is stretched
    over `spread` standard deviations either side of its mean. Illumination is Lab lightness blurred by
    `sigma`, and at least the lightness. Reflectance gets CLAHE (`clip_limit`), and illumination is spread
    over the levels from `darkest` to `brightest`.

    The authors' code is sealed but for its driver, which gives `spread`. The paper's variational split is not
    solved: with the weights that a third party quotes, its rounds barely move their starting blur, so that
    blur is used. The two equalisations are guessed from Zhuang's related methods, and `sigma`, `darkest` and
    `brightest` were chosen on three published pairs.
    """
    balanced = stretch_spread(image, spread)
    lab = rgb_to_lab(balanced, "d50")
    lightness = lab[..., 0] * 2.55
    if np.ptp(lightness) < 1:
        return balanced
    illumination = np.maximum(gaussian_blur(lightness, sigma), lightness)
    reflectance = adaptive_equalise(to_uint8(lightness / np.maximum(illumination, 1e-3)), 8, clip_limit)
    lab[..., 0] = _specify(to_uint8(illumination, 1), darkest, brightest) * reflectance / (255 * 2.55)
    return lab_to_rgb(lab, "d50")


def _specify(plane: NDArray[np.uint8], darkest: int, brightest: int) -> NDArray[np.float32]:
    """Histogram specification with the arctangent weights of Fu et al. (ICIP 2014)."""
    weights = level_counts(plane) * np.arctan(LEVELS)
    # Each level takes the middle of its share, or a plain background would go to the top.
    shares = (weights.cumsum() - weights / 2) / weights.sum()
    levels = np.arange(darkest, brightest + 1)
    target = np.arctan(levels - darkest).cumsum()
    table = np.interp(shares * target[-1], target, levels)
    return np.asarray(cv2.LUT(plane, table.astype(np.float32)))
