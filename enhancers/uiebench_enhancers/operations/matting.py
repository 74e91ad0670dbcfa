"""Soft matting: smoothing a plane so that it is locally an affine function of an image's colours.

Levin, Lischinski and Weiss, "A Closed-Form Solution to Natural Image Matting", TPAMI 2008, on 3x3 windows.
The system is solved by conjugate gradients on its 5x5 stencil, in time and memory linear in the pixels.
"""

import itertools
import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.linalg import cho_solve_banded, cholesky_banded

from uiebench.images import Image

Floats: TypeAlias = NDArray[np.float32]
Blocks: TypeAlias = NDArray[np.uint32]

_WINDOW = list(itertools.product(range(3), repeat=2))
# The stencil is symmetric, so it keeps only the centre and the twelve neighbours that come after it.
_STEPS = [step for step in itertools.product(range(3), range(-2, 3)) if step >= (0, 0)]
# Roughly the error allowed in the result, as a share of the plane's standard deviation.
_TOLERANCE = 4e-4
_MAX_ITERATIONS = 5000
_CACHED_PIXELS = 8192
_BLOCKS = 1200


def matting_filter(image: Image, data_weight: float, epsilon: float = 1e-7) -> Callable[[Floats], Floats]:
    """A function that solves (matting Laplacian + data_weight) x = data_weight plane, for any plane."""
    if min(image.shape[:2]) < 3:
        return np.copy
    stencil = _stencil(image, data_weight, epsilon)
    offsets = np.array([down * image.shape[1] + right for down, right in _STEPS])
    # A firm data weight bounds the condition number by itself, at about 9 / data_weight.
    precondition = _two_level(image, stencil, offsets) if data_weight < 1e-3 else lambda residual: residual

    def solve(plane: Floats) -> Floats:
        # Centring costs nothing, since constants pass through unchanged, and it saves precision.
        mean = plane.mean(dtype=np.float64).astype(np.float32)
        solution = (plane - mean).ravel()
        goal = _TOLERANCE**2 * data_weight * _dot(solution, solution)
        product, padded = np.empty_like(solution), np.pad(solution, offsets[-1])
        direction = padded[offsets[-1] : -offsets[-1]]
        _multiply(stencil, offsets, padded, product)
        residual = data_weight * solution - product
        remaining, previous = _dot(residual, residual), math.inf
        for _ in range(_MAX_ITERATIONS):
            if remaining <= goal:
                return solution.reshape(plane.shape) + mean
            guess = precondition(residual)
            agreement = _dot(residual, guess)
            direction *= agreement / previous
            direction += guess
            _multiply(stencil, offsets, padded, product)
            remaining = _advance(agreement / _dot(direction, product), direction, product, solution, residual)
            previous = agreement
        raise ArithmeticError(f"Matting did not converge with a data weight of {data_weight}.")

    return solve


def _stencil(image: Image, data_weight: float, epsilon: float) -> Floats:
    """The system's entry between each pixel and the one at each of `_STEPS` from it."""
    height, width = image.shape[:2]
    stencil = np.zeros((len(_STEPS), height, width), np.float32)
    strip = max(_CACHED_PIXELS // width, 1)
    for top in range(0, height - 2, strip):
        rows = min(strip, height - 2 - top)
        places = [np.s_[top + y : top + y + rows, x : x + width - 2] for y, x in _WINDOW]
        basis = _window_basis(np.stack([image[place] for place in places]), epsilon)
        for i, j in itertools.combinations(range(9), 2):
            step = _WINDOW[j][0] - _WINDOW[i][0], _WINDOW[j][1] - _WINDOW[i][1]
            affinity = np.einsum("cyx,cyx->yx", basis[:, i], basis[:, j]) + 1 / 9
            stencil[_STEPS.index(step)][places[i]] -= affinity.astype(np.float32)

    # Summing the entries as stored makes each row add up to the data weight, whatever their rounding.
    flat = stencil.reshape(len(_STEPS), -1)
    diagonal = np.full(height * width, data_weight)
    for entries, (down, right) in zip(flat[1:], _STEPS[1:], strict=True):
        offset = down * width + right
        diagonal -= entries
        diagonal[offset:] -= entries[:-offset]
    flat[0] = diagonal
    return flat


def _window_basis(colours: NDArray[np.uint8], epsilon: float) -> NDArray[np.float64]:
    """Orthonormal vectors that span each window's centred R, G and B. Three extra entries hold the ridge."""
    basis = np.zeros((3, 12, *colours.shape[1:3]))
    basis[:, :9] = np.moveaxis(colours, -1, 0)
    basis[:, :9] -= basis[:, :9].mean(axis=1, keepdims=True)
    for channel, vector in enumerate(basis):
        vector[9 + channel] = 255 * math.sqrt(epsilon)
        for earlier in basis[:channel]:
            vector -= np.einsum("iyx,iyx->yx", vector, earlier) * earlier
        vector *= 1 / np.sqrt(np.einsum("iyx,iyx->yx", vector, vector))
    return basis


def _two_level(image: Image, stencil: Floats, offsets: NDArray[np.int64]) -> Callable[[Floats], Floats]:
    """A preconditioner: the diagonal, plus an exact solve over planes that are affine in colour by blocks.

    Those planes are what the Laplacian barely sees, and so what plain iterations are slow to find.
    """
    height, width = image.shape[:2]
    side = max(math.ceil(math.sqrt(height * width / _BLOCKS)), 6)
    rows, columns = np.arange(height)[:, None] // side, np.arange(width) // side
    # Numbering the blocks across the short side keeps the band narrow.
    across = -(-min(height, width) // side)
    blocks = (rows * across + columns if width <= height else columns * across + rows).ravel()
    colours = image.reshape(-1, 3) / 255
    means = np.stack([np.bincount(blocks, each) for each in colours.T], 1) / np.bincount(blocks)[:, None]
    shapes = np.ascontiguousarray(
        np.column_stack([np.ones(len(blocks)), colours - means[blocks]]), np.float32
    )
    blocks = blocks.astype(np.uint32)

    band = np.zeros((4 * len(means), 4 * (across + 2)))
    _project(stencil, offsets, blocks, shapes, band)
    # The ridge covers blocks whose colours do not vary.
    band[:, 0] += 1e-8
    factor = cholesky_banded(band.T, overwrite_ab=True, lower=True)

    def precondition(residual: Floats) -> Floats:
        coarse, guess = np.zeros((len(means), 4)), residual / stencil[0]
        _gather(residual, blocks, shapes, coarse)
        coarse = cho_solve_banded((factor, True), coarse.ravel(), check_finite=False)
        _spread(coarse.reshape(-1, 4).astype(np.float32), blocks, shapes, guess)
        return guess

    return precondition


@njit(cache=True, nogil=True)
def _project(
    stencil: Floats, offsets: NDArray[np.int64], blocks: Blocks, shapes: Floats, band: NDArray[np.float64]
) -> None:
    """The system as the blocks' shapes see it. `band[j, i - j]` is its entry (i, j), for i >= j."""
    for step in range(len(offsets)):
        for pixel in range(len(blocks) - offsets[step]):
            entry, low, high = np.float64(stencil[step, pixel]), pixel, pixel + offsets[step]
            # Zeros include the steps that wrap round the edge, which would fall outside the band.
            if entry == 0:
                continue
            if blocks[low] > blocks[high]:
                low, high = high, low
            gap = 4 * (np.int64(blocks[high]) - np.int64(blocks[low]))
            for j in range(4):
                column = band[4 * blocks[low] + j]
                for i in range(0 if gap else j, 4):
                    column[gap + i - j] += entry * shapes[low, j] * shapes[high, i]
                    if step and not gap:
                        column[i - j] += entry * shapes[high, j] * shapes[low, i]


@njit(cache=True, nogil=True)
def _gather(values: Floats, blocks: Blocks, shapes: Floats, coarse: NDArray[np.float64]) -> None:
    for pixel in range(len(values)):
        block, value = blocks[pixel], np.float64(values[pixel])
        for shape in range(4):
            coarse[block, shape] += value * shapes[pixel, shape]


@njit(cache=True, nogil=True, fastmath={"contract", "reassoc"})
def _spread(coarse: Floats, blocks: Blocks, shapes: Floats, values: Floats) -> None:
    for pixel in range(len(values)):
        block, total = blocks[pixel], values[pixel]
        for shape in range(4):
            total += coarse[block, shape] * shapes[pixel, shape]
        values[pixel] = total


@njit(cache=True, nogil=True, fastmath={"contract"})
def _multiply(stencil: Floats, offsets: NDArray[np.int64], padded: Floats, product: Floats) -> None:
    """The system times a vector that has the longest offset's worth of zeros at each end.

    The zeros cancel the entries read from before a step's start, which belong to the step before it.
    """
    size, entries = len(product), stencil.reshape(-1)
    for start in range(0, size, _CACHED_PIXELS):
        totals, centre = product[start : start + _CACHED_PIXELS], start + offsets[-1]
        diagonal, values = entries[start:], padded[centre:]
        for i in range(len(totals)):
            totals[i] = diagonal[i] * values[i]
        # Two steps at a time, forwards and backwards, so that the totals are written less often.
        for step in range(1, len(offsets), 2):
            near, far, here = offsets[step], offsets[step + 1], step * size + start
            a, b, c, d = (
                entries[here:],
                entries[here - near :],
                entries[here + size :],
                entries[here + size - far :],
            )
            p, q, r, s = (
                padded[centre + near :],
                padded[centre - near :],
                padded[centre + far :],
                padded[centre - far :],
            )
            for i in range(len(totals)):
                totals[i] += a[i] * p[i] + b[i] * q[i] + c[i] * r[i] + d[i] * s[i]


@njit(cache=True, nogil=True, fastmath={"contract", "reassoc"})
def _advance(length: float, direction: Floats, product: Floats, solution: Floats, residual: Floats) -> float:
    """Takes a step, and returns the new residual's squared norm."""
    step, total = np.float32(length), 0.0
    for i in range(len(solution)):
        solution[i] += step * direction[i]
        residual[i] -= step * product[i]
        total += residual[i] * residual[i]
    return total


@njit(cache=True, nogil=True, fastmath={"contract", "reassoc"})
def _dot(first: Floats, second: Floats) -> float:
    """Unlike BLAS, it sums in double precision and in an order that no thread count changes."""
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total
