"""Labels or a prediction as they are drawn over a picture."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uiebench.images import Mask

LOWEST_SCORE = 0.3


class Overlay(NamedTuple):
    painted: Mask | None
    """0 is unpainted, `IGNORE` is ignored, and any other value is a painted class + 1."""
    boxes: NDArray[np.float64] = np.empty((0, 4))
    """In the original's coordinates."""
    labels: NDArray[np.int64] = np.empty(0, np.int64)
    scores: NDArray[np.float64] | None = None
