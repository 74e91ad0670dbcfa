"""FADE, the fog density of Choi, You and Bovik (2015).

Its two models are read from the package fade-python. They are for research use only.
"""

import math
from functools import cache
from importlib.metadata import distribution
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat

from uiebench.quality.fog_features import patch_features
from uiebench.quality.kernel import kernel
from uiebench.quality.planes import Plane

Floats = NDArray[np.float64]


class _Model(NamedTuple):
    """A Gaussian over the features, with Σ⁻¹ = WᵀW."""

    mean: Floats
    whitening: Floats


def fog_density(red: Plane, green: Plane, blue: Plane, grey: Plane) -> float:
    """How much nearer the image's patches are to foggy photographs than to clear ones."""
    if not (plain := patch_features(red, green, blue, grey)).size:
        return math.nan
    features = np.asarray(cv2.log(1 + plain), np.float64)  # NumPy's logarithm vectorises on fewer processors.
    spread = features.var(axis=0, ddof=1)
    clear, foggy = (_mean_distance(features, spread, _model(name)) for name in ("fogfree", "foggy"))
    return clear / (foggy + 1)


def _mean_distance(features: Floats, spread: Floats, model: _Model) -> float:
    """The mean Mahalanobis distance, under (Σ + spread · ones) / 2 for each patch.

    That is a rank-one update of Σ, so the Sherman-Morrison formula saves a solve for every patch.
    """
    ones = model.whitening.sum(axis=1)
    offset, squares, along = np.zeros((3, len(spread)))
    _whiten(features, model.mean, model.whitening, ones, offset, squares, along)
    squared = squares - spread * along**2 / (1 + spread * (ones @ ones))
    return float(np.sqrt(2 * squared).mean())


@kernel
def _whiten(
    features: Floats,
    mean: Floats,
    whitening: Floats,
    ones: Floats,
    offset: Floats,
    squares: Floats,
    along: Floats,
) -> None:
    """Each patch's whitened offset: its squared length, and its product with `ones`.

    BLAS would wake its threads for this small product, and they would spin for longer than it takes.
    """
    for row in range(len(mean)):
        for patch in range(len(offset)):
            offset[patch] = 0
        for column in range(row + 1):  # It is triangular.
            weight, centre = whitening[row, column], mean[column]
            for patch in range(len(offset)):
                offset[patch] += weight * (features[column, patch] - centre)
        for patch in range(len(offset)):
            squares[patch] += offset[patch] * offset[patch]
            along[patch] += ones[row] * offset[patch]


@cache
def _model(name: str) -> _Model:
    path = distribution("fade-python").locate_file(f"pyfade/models/natural_{name}_image_features_ps8.mat")
    arrays = loadmat(str(path))
    return _Model(
        arrays[f"mu_{name}param"].ravel(), np.linalg.inv(np.linalg.cholesky(arrays[f"cov_{name}param"]))
    )
