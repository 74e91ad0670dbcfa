"""White balance by stretching each channel."""

import numpy as np

from uiebench.images import Image, level_counts
from uiebench.options import Fraction
from uiebench_enhancers.operations.histograms import LEVELS, apply_tables, quantiles, stretch


def enhance(image: Image, *, clip: Fraction = 0.005) -> Image:
    """Stretches each channel to 0..255, clipping more of a channel the weaker it is.

    The white balance of Li et al., "An Underwater Image Enhancement Benchmark Dataset and Beyond", TIP 2019
    (Water-Net). The strongest channel loses `clip` of its pixels at each end; a channel with half its sum
    loses twice that.

    Where clipping leaves a channel no range, the authors' code divides by zero and blanks it. Here it keeps
    its one remaining level, and an image with no range in any channel is returned as it is.
    """
    counts = [level_counts(image, channel) for channel in range(3)]
    sums = np.maximum(counts @ LEVELS, 1)
    shares = np.minimum(clip * sums.max() / sums, 0.5)
    ranges = [quantiles(count, [share, 1 - share]) for count, share in zip(counts, shares, strict=True)]
    if all(low == high for low, high in ranges):
        return image.copy()
    tables = [255 * stretch(LEVELS, low, high) if low < high else np.full(256, low) for low, high in ranges]
    return apply_tables(image, tables)
