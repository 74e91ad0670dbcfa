"""The twelve statistics that FADE takes of every 8x8 patch.

The kernels add each row into per-column sums, which vectorises, and fold those into patches every eighth row.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from uiebench.quality.kernel import kernel
from uiebench.quality.planes import Plane, pad

Singles = NDArray[np.float32]
Floats = NDArray[np.float64]

_SIDE = 8
_AREA = _SIDE**2
_ZERO, _ONE = np.float32(0), np.float32(1)

_WINDOW = np.exp(-(np.arange(-3, 4) ** 2) / (2 * (7 / 6) ** 2))
_WINDOW /= _WINDOW.sum()

# Grey, yellow-blue and red-green: each one's weights on R, G and B, and its noise threshold.
_ENERGY_CHANNELS = (
    ((0.299, 0.587, 0.114), 255 * 9.225496406318721e-4),
    ((0.5, 0.5, -1.0), 255 * 8.969246659629488e-4),
    ((1.0, -1.0, 0.0), 255 * 2.069284034165411e-4),
)
_MARGIN = 10
# Rows filtered at a time, few enough to stay in the processor's cache.
_STRIP = 96


def _second_derivative() -> Singles:
    """The contrast filter, as weights on the pixels from 9 before to 10 after."""
    sigma, x = 3.25, 9.25 - np.arange(2 * _MARGIN)
    taps = (x**2 - sigma**2) * np.exp(-(x**2) / (2 * sigma**2))
    taps -= taps.mean()
    return (taps / (x**2 @ taps / 2)).astype(np.float32)


def _flat_residues() -> Singles:
    """For each grey level, a tiny number with the sign of level - mean in a flat window.

    That difference is rounding error, but its sign decides whether FADE drops the patch. This table adds
    the 49 terms one by one, in the order that the authors' program does under Octave.
    """
    offsets = np.arange(-3, 4) ** 2
    window = np.array([math.exp(-d / (2 * (7 / 6) ** 2)) for d in np.add.outer(offsets, offsets).flat])
    window /= window.cumsum()[-1]
    window /= window.reshape(7, 7).cumsum(axis=0)[-1].cumsum()[-1]
    levels = np.arange(256)
    return (1e-6 * np.sign(levels - np.outer(levels, window).cumsum(axis=1)[:, -1])).astype(np.float32)


_CONTRAST_TAPS = _second_derivative()
_FLAT_RESIDUES = _flat_residues()
# How much n·log2(n) grows when a histogram bin goes from n to n + 1.
_ENTROPY_STEPS = np.diff([n * math.log2(max(n, 1)) for n in range(_AREA + 1)])


def patch_features(red: Plane, green: Plane, blue: Plane, grey: Plane) -> Floats:
    """12 x N features, in the models' order, of the whole patches for which all are defined."""
    height, width = (side - side % _SIDE for side in grey.shape)
    red, green, blue, grey = (np.ascontiguousarray(p[:height, :width]) for p in (red, green, blue, grey))
    # One large block, freed early: the C allocator then keeps its pages for the next image.
    scratch = np.empty((2, height, width), np.float32)
    texture, two_sided = _texture(grey, scratch[0])
    energies = _contrast_energies(red, green, blue, scratch[1])
    del scratch
    features = np.array([*texture, *energies, _entropy(grey), *_colour(red, green, blue)]).reshape(12, -1)
    defined = ~np.isnan(features).any(axis=0)
    usable = defined & two_sided.ravel()
    # FADE drops patches whose products have one sign. If that is all of them, as in a flat image, the
    # limit is to keep them, with a variance of 0 for the missing sign.
    return features.compress(usable if usable.any() else defined, axis=1)


def _accumulators(count: int, plane: NDArray[np.generic]) -> tuple[Singles, Floats]:
    """Room for `count` sums over each column of one band, and over each patch."""
    height, width = plane.shape
    return np.zeros((count, width), np.float32), np.empty((count, height // _SIDE, width // _SIDE))


def _variance(total: Floats, squares: Floats, count: Floats | int = _AREA) -> Floats:
    """The sample variance, which is 0 for fewer than two values."""
    return np.maximum(squares - total**2 / np.maximum(count, 1), 0) / np.maximum(count - 1, 1)


def _texture(grey: Plane, normalised: Singles) -> tuple[list[Floats], NDArray[np.bool_]]:
    """Features 1 to 5, and whether each patch has products of both signs."""
    padded = pad(grey, 3, 3)
    columns, sharpness = _accumulators(2, grey)
    cv2.LUT(grey, _FLAT_RESIDUES, normalised)
    _normalise(padded, np.empty((2, padded.shape[1])), normalised, columns, sharpness)
    columns, sums = _accumulators(8, grey)
    _sum_products(normalised, columns, sums)
    variances = [_variance(*sums[:2]), _variance(*sums[2:5]), _variance(*sums[5:])]
    return [*variances, *sharpness / _AREA], (sums[4] > 0) & (sums[7] > 0)


def _contrast_energies(red: Plane, green: Plane, blue: Plane, response: Singles) -> list[Floats]:
    """Features 6 to 8."""
    height, width = response.shape
    # Each side is padded with a copy of its outermost rows or columns, not mirrored.
    rows = np.r_[:_MARGIN, :height, height - _MARGIN : height]
    strip = np.empty((_STRIP + 2 * _MARGIN, width + 2 * _MARGIN), np.float32)
    energies = []
    for weights, threshold in _ENERGY_CHANNELS:
        for top in range(0, height, _STRIP):
            _mix_padded(red, green, blue, weights, rows[top : top + len(strip)], strip)
            _filter_contrast(strip, response[top : top + _STRIP])
        columns, sums = _accumulators(1, red)
        # A floor far below the threshold keeps a flat channel from dividing 0 by 0.
        peak = max(cv2.norm(response, cv2.NORM_INF), 1e-6)
        _sum_energy(response, np.float32(peak), np.float32(threshold), columns, sums)
        energies.append(sums[0] / _AREA)
    return energies


def _entropy(grey: Plane) -> Floats:
    """Feature 9."""
    sums = np.zeros((grey.shape[0] // _SIDE, grey.shape[1] // _SIDE))
    _sum_count_logs(grey, np.empty((sums.shape[1], 256), np.uint8), sums)
    return math.log2(_AREA) - sums / _AREA


def _colour(red: Plane, green: Plane, blue: Plane) -> list[Floats]:
    """Features 10 to 12."""
    columns, sums = _accumulators(6, red)
    _sum_colour(red, green, blue, columns, sums)
    dark, saturation, rg, rg_squares, yb, yb_squares = sums
    spread = np.sqrt(_variance(rg, rg_squares) + _variance(yb, yb_squares))
    return [dark / (255 * _AREA), saturation / _AREA, spread + 0.3 / _AREA * np.sqrt(rg**2 + yb**2)]


@kernel
def _end_row(y: int, columns: Singles, sums: Floats) -> None:
    """After the last row of a band, moves the sums of its columns into its patches."""
    if y % _SIDE == _SIDE - 1:
        for index in range(len(columns)):
            for patch in range(sums.shape[2]):
                total = _ZERO
                for k in range(_SIDE):
                    total += columns[index, patch * _SIDE + k]
                sums[index, y // _SIDE, patch] = total
            for x in range(columns.shape[1]):
                columns[index, x] = 0


@kernel
def _normalise(padded: Plane, line: Floats, normalised: Singles, columns: Singles, sums: Floats) -> None:
    """Fills `normalised` with (grey - μ) / (s + 1) for a Gaussian window, and sums s and s / μ.

    Where the window is flat, `normalised` keeps the residue that it came with.
    """
    height, width = normalised.shape
    for y in range(height):
        for x in range(padded.shape[1]):
            mean = squares = 0.0
            for k in range(len(_WINDOW)):
                level = float(padded[y + k, x])
                mean += _WINDOW[k] * level
                squares += _WINDOW[k] * (level * level)
            line[0, x], line[1, x] = mean, squares
        for x in range(width):
            mean = squares = 0.0
            for k in range(len(_WINDOW)):
                mean += _WINDOW[k] * line[0, x + k]
                squares += _WINDOW[k] * line[1, x + k]
            deviation = math.sqrt(np.float32(abs(squares - mean * mean)))
            offset = np.float32(padded[y + 3, x + 3] - mean)
            # A ramp is balanced about its centre, so what is left is rounding error.
            offset = offset if abs(offset) > np.float32(1e-10) else _ZERO
            # One differing corner pixel already gives a deviation of 0.012. A branch would not vectorise.
            residue = normalised[y, x] * np.float32(deviation < np.float32(1e-3))
            normalised[y, x] = residue + offset / (deviation + _ONE)
            columns[0, x] += deviation
            columns[1, x] += deviation / np.float32(mean)
        _end_row(y, columns, sums)


@kernel
def _sum_products(normalised: Singles, columns: Singles, sums: Floats) -> None:
    """Sums the values and their squares; then, by sign, products with the row above, squares and count."""
    for y in range(len(normalised)):
        row, above = normalised[y], normalised[y - 1]
        for x in range(row.size):
            value, product = row[x], row[x] * above[x]
            positive, negative = max(product, _ZERO), min(product, _ZERO)
            columns[0, x] += value
            columns[1, x] += value * value
            columns[2, x] += positive
            columns[3, x] += positive * positive
            columns[4, x] += np.float32(product >= 0)
            columns[5, x] += negative
            columns[6, x] += negative * negative
            columns[7, x] += np.float32(product <= 0)
        _end_row(y, columns, sums)


@kernel
def _mix_padded(
    red: Plane, green: Plane, blue: Plane, weights: tuple[float, ...], rows: NDArray[np.intp], strip: Singles
) -> None:
    r, g, b = np.float32(weights[0]), np.float32(weights[1]), np.float32(weights[2])
    width = red.shape[1]
    for i in range(len(rows)):
        y, row = rows[i], strip[i]
        for x in range(width):
            row[_MARGIN + x] = r * red[y, x] + g * green[y, x] + b * blue[y, x]
        for x in range(_MARGIN):
            row[x], row[_MARGIN + width + x] = row[_MARGIN + x], row[width + x]


@kernel
def _filter_contrast(padded: Singles, response: Singles) -> None:
    for y in range(response.shape[0]):
        for x in range(response.shape[1]):
            across = down = _ZERO
            for k in range(2 * _MARGIN):
                across += _CONTRAST_TAPS[k] * padded[y + _MARGIN, x + 1 + k]
                down += _CONTRAST_TAPS[k] * padded[y + 1 + k, x + _MARGIN]
            response[y, x] = math.sqrt(across * across + down * down)


@kernel
def _sum_energy(
    response: Singles, peak: np.float32, threshold: np.float32, columns: Singles, sums: Floats
) -> None:
    knee = np.float32(0.1) * peak
    for y in range(response.shape[0]):
        for x in range(response.shape[1]):
            columns[0, x] += max(response[y, x] * peak / (response[y, x] + knee) - threshold, _ZERO)
        _end_row(y, columns, sums)


@kernel
def _sum_count_logs(grey: Plane, counts: NDArray[np.uint8], sums: Floats) -> None:
    """Σ n·log2(n) over each patch's histogram. A band's patches take turns, so that no count waits."""
    for band in range(sums.shape[0]):
        for patch in range(sums.shape[1]):
            for level in range(256):
                counts[patch, level] = 0
        for pixel in range(_AREA):
            row = grey[band * _SIDE + pixel // _SIDE]
            for patch in range(sums.shape[1]):
                level = row[np.uint64(patch * _SIDE + pixel % _SIDE)]
                sums[band, patch] += _ENTROPY_STEPS[counts[patch, level]]
                counts[patch, level] += 1


@kernel
def _sum_colour(red: Plane, green: Plane, blue: Plane, columns: Singles, sums: Floats) -> None:
    """Sums the darkest channel, the saturation, and both opponent channels and their squares."""
    for y in range(red.shape[0]):
        for x in range(red.shape[1]):
            r, g, b = red[y, x], green[y, x], blue[y, x]
            darkest, brightest = np.float32(min(r, g, b)), np.float32(max(r, g, b))
            rg = np.float32(r) - np.float32(g)
            yb = np.float32(0.5) * (np.float32(r) + np.float32(g)) - np.float32(b)
            columns[0, x] += darkest
            columns[1, x] += (brightest - darkest) / max(brightest, _ONE)
            columns[2, x] += rg
            columns[3, x] += rg * rg
            columns[4, x] += yb
            columns[5, x] += yb * yb
        _end_row(y, columns, sums)
