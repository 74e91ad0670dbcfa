"""Recognises outputs that show nothing."""

import numpy as np

from uiebench.images import Image, level_counts

_LEVELS = 3
# UCIQE ignores 1% of pixels at each end, so a few specks leave a flat image's high score as it is.
_SHARE = 0.98


def is_blank(image: Image) -> bool:
    """Whether, in every channel, 98% of the pixels lie within three neighbouring levels."""
    channels = (level_counts(image, channel) for channel in range(3))
    return all(np.convolve(counts, np.ones(_LEVELS)).max() >= _SHARE * counts.sum() for counts in channels)
