"""Checking COCO's compressed run lengths, which pycocotools takes on trust."""

import numpy as np
from numba import njit
from numpy.typing import NDArray


@njit(cache=True)
def pixels_covered(text: NDArray[np.uint8]) -> int:
    """The sum of the runs, or -1 if the text is damaged.

    A number is signed and takes five bits from each character, lowest first, while the sixth bit is set.
    From the fourth on, it is the difference from the run two places back.
    """
    total = runs = last = before_last = number = bits = 0
    for character in text:
        digit = int(character) - ord("0")
        if not 0 <= digit < 64 or bits > 30:
            return -1
        number += (digit % 32) << bits
        bits += 5
        if digit < 32:
            run = number - (1 << bits if digit >= 16 else 0) + (before_last if runs >= 3 else 0)
            if run < 0:
                return -1
            total, runs, before_last, last = total + run, runs + 1, last, run
            number = bits = 0
    return -1 if bits else total
