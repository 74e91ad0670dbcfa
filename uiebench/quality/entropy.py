"""The entropy of an image's levels."""

from typing import Literal

import numpy as np

from uiebench.images import Image, level_counts
from uiebench.quality.planes import split, to_grey


def entropy(image: Image, *, variant: Literal["pooled", "grey"] = "pooled") -> float:
    """Shannon entropy in bits, from 0 to 8.

    `pooled` counts all three channels in one histogram, as MATLAB does for a colour array.
    `grey` counts the grey image.
    """
    counts = level_counts(image.reshape(len(image), -1) if variant == "pooled" else to_grey(*split(image)))
    shares = counts[counts > 0] / counts.sum()
    return float(shares @ np.log2(1 / shares))
