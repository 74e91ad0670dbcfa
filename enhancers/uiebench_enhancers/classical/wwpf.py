"""WWPF: weighted wavelet visual perception fusion."""

import cv2
import numpy as np

from uiebench.images import Image
from uiebench.options import Annotated, Field, Fraction, Positive
from uiebench_enhancers.classical import mlle
from uiebench_enhancers.operations import wavelets
from uiebench_enhancers.operations.colour import to_uint8
from uiebench_enhancers.operations.equalisation import entropy_split, split_equalise


def enhance(
    image: Image,
    *,
    clip: Annotated[float, Field(ge=0, lt=0.5)] = 0.001,
    radius: Annotated[int, Field(ge=1, le=1000)] = 10,
    gain: Positive = 1.8,
    global_share: Fraction = 0.3,
    levels: Annotated[int, Field(ge=1, le=16)] = 3,
) -> Image:
    """Corrects colour, then fuses a global and a local contrast version in a wavelet domain.

    Zhang et al., "Underwater Image Enhancement via Weighted Wavelet Visual Perception Fusion", IEEE TCSVT
    2024, also called WWPE. The global version equalises either side of the split of greatest entropy. Over
    `levels` scales the stronger detail wins, and `global_share` is the global version's part of the coarsest
    band.

    The authors' code is sealed, and only the abstract's stages are known. The wavelet is guessed from the
    toolbox that the code ships with. The colour correction (`clip`) and the local version (`radius`, `gain`)
    are guessed to be MLLE's. The band rules and constants were chosen on the one published pair.
    """
    corrected = mlle.correct_colour(image, 0, clip)
    overall = split_equalise(corrected, entropy_split)
    local = mlle.enhance_contrast(corrected, radius, gain)
    fused = [
        to_uint8(wavelets.fuse(first.astype(np.float32), second.astype(np.float32), global_share, levels), 1)
        for first, second in zip(cv2.split(overall), cv2.split(local), strict=True)
    ]
    return np.asarray(cv2.merge(fused))
