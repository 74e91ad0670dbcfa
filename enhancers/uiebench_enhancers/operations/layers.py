"""The base layer of a plane under the L1-L0 model of Liang et al.'s tone mapping (CVPR 2018)."""

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float32]


def base_layer(plane: Floats, base_weight: float, detail_weight: float, rounds: int) -> Floats:
    """Lowers |S - B|^2 / 2 + base_weight |grad B|_1 + detail_weight |grad (S - B)|_0 over B, by ADMM.

    Borders are periodic, after padding to a size whose Fourier transform is fast.
    """
    height, width = (cv2.getOptimalDFTSize(length) for length in plane.shape)
    source = np.pad(plane, ((0, height - plane.shape[0]), (0, width - plane.shape[1])), mode="symmetric")
    stiffness = 2 * _packed_laplacian(height, width)
    stiffness[0, 0] = np.inf  # The detail has no mean, and rounding must not give it one.

    # The solve is for the detail S - B, which is small enough for 32 bits however large the penalty grows.
    detail = np.zeros_like(source)
    slopes = np.stack([np.roll(source, -1, axis) - source for axis in range(2)])
    duals, target = np.zeros((2, *slopes.shape), np.float32), slopes.copy()
    penalty = 1.0
    for _ in range(rounds):
        _adjoint_difference(target, detail)
        spectrum = np.asarray(cv2.dft(detail), np.float32)
        spectrum /= stiffness + 1 / penalty
        cv2.idft(spectrum, detail, cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)
        limits = np.float32(base_weight / penalty), np.float32(2 * detail_weight / penalty)
        for axis in range(2):
            ahead = np.roll(detail, -1, axis)
            _shrink(ahead, detail, slopes[axis], *limits, duals[0, axis], duals[1, axis], target[axis])
        penalty *= 2
    return plane - detail[: plane.shape[0], : plane.shape[1]]


def _packed_laplacian(height: int, width: int) -> Floats:
    """The periodic Laplacian's eigenvalues, laid out as OpenCV packs the spectrum of a real plane."""
    rows, columns = np.indices((height, width), np.float32, sparse=True)
    # Real and imaginary parts alternate along each row, and down the columns that are their own conjugates.
    across = (columns + 1) // 2
    down = np.where(2 * across % width == 0, (rows + 1) // 2, rows)
    return 4 * (np.sin(np.pi / height * down) ** 2 + np.sin(np.pi / width * across) ** 2)


@njit(cache=True, nogil=True)
def _shrink(
    ahead: Floats,
    detail: Floats,
    slopes: Floats,
    soft_limit: np.float32,
    hard_limit: np.float32,
    base_dual: Floats,
    detail_dual: Floats,
    target: Floats,
) -> None:
    """Thresholds both layers' gradients along one axis, and leaves the two wishes for the detail's, summed.

    The duals are divided by the penalty, so they halve as it doubles.
    """
    half = np.float32(0.5)
    for y in range(detail.shape[0]):
        for x in range(detail.shape[1]):
            gradient = ahead[y, x] - detail[y, x]
            base = slopes[y, x] - gradient - base_dual[y, x]
            base_cut = min(max(base, -soft_limit), soft_limit)
            fine = gradient - detail_dual[y, x]
            fine_cut = fine if fine * fine < hard_limit else np.float32(0)
            base_dual[y, x], detail_dual[y, x] = -half * base_cut, -half * fine_cut
            target[y, x] = slopes[y, x] - base + fine + (base_cut - fine_cut) * np.float32(1.5)


@njit(cache=True, nogil=True)
def _adjoint_difference(field: Floats, result: Floats) -> None:
    for y in range(result.shape[0]):
        above, here, across, row = field[0, y - 1], field[0, y], field[1, y], result[y]
        row[0] = above[0] - here[0] + across[-1] - across[0]
        for x in range(len(row) - 1):
            row[x + 1] = above[x + 1] - here[x + 1] + across[x] - across[x + 1]
