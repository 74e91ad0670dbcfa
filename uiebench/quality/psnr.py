"""Peak signal-to-noise ratio."""

import math

import cv2

from uiebench.images import Image, check_same_size


def psnr(image: Image, reference: Image) -> float:
    """PSNR in dB over all RGB samples, with a peak of 255. Identical images have no finite value: NaN."""
    check_same_size(image, reference)
    squared_error = cv2.norm(image, reference, cv2.NORM_L2SQR) / image.size
    return 10 * math.log10(255**2 / squared_error) if squared_error else math.nan
