"""Square-window filters whose cost does not depend on the window: mean, minimum, maximum and guided."""

from typing import Any, Literal, NamedTuple, TypeAlias

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from uiebench.images import Image

Border: TypeAlias = Literal["mirror", "cut"]
"""`mirror` reflects about the edge pixel, as OpenCV does; `cut` averages the part inside the image."""
Planes: TypeAlias = NDArray[np.float32]
Rows: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]


def box_mean(values: NDArray[Any], radius: int, border: Border = "cut") -> NDArray[Any]:
    """The mean of each (2 radius + 1)-square of a float array, channel by channel."""
    window = (2 * radius + 1, 2 * radius + 1)
    if border == "mirror":
        return cv2.blur(values, window).reshape(values.shape)
    sums = cv2.boxFilter(values, -1, window, normalize=False, borderType=cv2.BORDER_CONSTANT)
    sums = sums.reshape(values.shape)
    for axis, length in enumerate(values.shape[:2]):
        index = np.arange(length)
        inside = np.minimum(index + radius, length - 1) - np.maximum(index - radius, 0) + 1
        sums *= (1 / inside).astype(values.dtype).reshape(-1, *[1] * (values.ndim - axis - 1))
    return sums


def gaussian_blur(values: NDArray[np.float32], sigma: float) -> NDArray[np.float32]:
    """A blur out to three sigmas, with the border repeated."""
    side = 2 * int(np.ceil(3 * sigma)) + 1
    return np.asarray(cv2.GaussianBlur(values, (side, side), sigma, borderType=cv2.BORDER_REPLICATE))


def amplify_contrast(values: NDArray[np.float32], radius: int, gain: float) -> NDArray[np.float32]:
    """Multiplies each value's distance from the mean of its (2 radius + 1)-square by `gain`."""
    return np.asarray(cv2.addWeighted(values, gain, box_mean(values, radius), 1 - gain, 0))


def local_min(values: NDArray[Any], window: int) -> NDArray[Any]:
    """The minimum of each square of side `window`, cut at the border."""
    return cv2.erode(values, np.ones((window, window), np.uint8))


def local_max(values: NDArray[Any], window: int) -> NDArray[Any]:
    """The maximum of each square of side `window`, cut at the border."""
    return cv2.dilate(values, np.ones((window, window), np.uint8))


def guided_filter(
    guide: NDArray[Any], source: NDArray[Any], radius: int, epsilon: float, border: Border = "cut"
) -> NDArray[Any]:
    """He, Sun and Tang's guided filter (ECCV 2010) of one float plane by another."""
    guide_mean, source_mean = box_mean(guide, radius, border), box_mean(source, radius, border)
    variance = box_mean(guide * guide, radius, border) - guide_mean * guide_mean
    covariance = box_mean(guide * source, radius, border) - guide_mean * source_mean
    slope = covariance / (np.maximum(variance, 0) + epsilon)
    intercept = source_mean - slope * guide_mean
    return box_mean(slope, radius, border) * guide + box_mean(intercept, radius, border)


def colour_guided_filter(
    image: Image, sources: Planes, radius: int, epsilon: float, *, overwrite: bool = False
) -> Planes:
    """The guided filter of a plane, or a stack of planes, by an image on 0..1, with a mirrored border.

    It streams over the rows, so that beside its input and output it holds only one window's height of them.
    With `overwrite` the output may take the place of the input.
    """
    height, width = image.shape[:2]
    stack = np.ascontiguousarray(sources, np.float32).reshape(-1, height, width)
    # `_fit_row` relies on this order.
    terms = [(colour, -1) for colour in range(3)] + [(i, j) for i in range(3) for j in range(i, 3)]
    terms += [(3 + source, colour) for source in range(len(stack)) for colour in (0, 1, 2, -1)]
    moments = _boxes(3 + len(stack), terms, height, width, radius)
    fits = _boxes(4 * len(stack), [(plane, -1) for plane in range(4 * len(stack))], height, width, radius)
    filtered = stack if overwrite else np.empty_like(stack)
    _filter_rows(
        np.require(image, requirements=["C", "W"]).reshape(height, -1),
        stack,
        moments,
        fits,
        epsilon,
        filtered,
    )
    return filtered.reshape(sources.shape)


class _Boxes(NamedTuple):
    """Window means of planes, and of products of planes, that move down one row at a time."""

    planes: Planes
    """A ring of the latest rows."""
    terms: Indices
    """The two planes of each product; the second is -1 for a plane by itself."""
    rows: Indices
    columns: Indices
    """For each row of the padded image its place in the ring, and for each column its original."""
    sums: Rows
    """Each term's sum over the window's height, for each padded column."""
    means: Rows


def _boxes(planes: int, terms: list[tuple[int, int]], height: int, width: int, radius: int) -> _Boxes:
    rows, columns = (np.pad(np.arange(length), radius, mode="reflect") for length in (height, width))
    kept = min(2 * radius + 2, height)
    # `_slide` takes four terms at a time.
    slots = -(-len(terms) // 4) * 4
    ring = np.empty((planes, kept, width), np.float32)
    return _Boxes(
        ring, np.array(terms), rows % kept, columns, np.zeros((slots, len(columns))), np.empty((slots, width))
    )


@njit(cache=True, nogil=True)
def _filter_rows(
    pixels: NDArray[np.uint8],
    sources: Planes,
    moments: _Boxes,
    fits: _Boxes,
    epsilon: float,
    filtered: Planes,
) -> None:
    """Reads a row, fits the row one radius behind it, and writes the row one radius behind that."""
    count, height, width = sources.shape
    radius, kept = (len(moments.rows) - height) // 2, moments.planes.shape[1]
    for read in range(height + 2 * radius):
        fitted, written = read - radius, read - 2 * radius
        if read < height:
            for plane in range(3 + count):
                row = moments.planes[plane, read % kept]
                if plane < 3:
                    levels = pixels[read, plane:]
                    for x in range(width):
                        row[x] = levels[3 * x] * np.float32(1 / 255)
                else:
                    for x in range(width):
                        row[x] = sources[plane - 3, read, x]
        if 0 <= fitted < height:
            _move_to(moments, fitted)
            _fit_row(moments.means, epsilon, fits.planes, fitted % kept)
        if written >= 0:
            _move_to(fits, written)
            colours, slot = moments.planes, written % kept
            red, green, blue = colours[0, slot], colours[1, slot], colours[2, slot]
            for source in range(count):
                fit, out = fits.means[4 * source :], filtered[source, written]
                for x in range(width):
                    out[x] = fit[0, x] * red[x] + fit[1, x] * green[x] + fit[2, x] * blue[x] + fit[3, x]


@njit(cache=True, nogil=True, fastmath={"contract"})
def _move_to(boxes: _Boxes, y: int) -> None:
    """Adds the row that enters the window and takes off the one that leaves; for row 0, adds them all."""
    planes, terms, rows, columns, sums, means = boxes
    width = planes.shape[2]
    radius = (len(columns) - width) // 2
    leaving, leaves = rows[max(y - 1, 0)], np.float32(y > 0)
    for term in range(len(terms)):
        first, second, inner = terms[term, 0], terms[term, 1], sums[term, radius:]
        for entering in rows[y + 2 * radius if y else 0 : y + 2 * radius + 1]:
            new, old = planes[first, entering], planes[first, leaving]
            if second < 0:
                for x in range(width):
                    inner[x] += new[x] - leaves * old[x]
            else:
                new_factor, old_factor = planes[second, entering], planes[second, leaving]
                for x in range(width):
                    inner[x] += new[x] * new_factor[x] - leaves * old[x] * old_factor[x]
        for x in range(radius):
            sums[term, x], inner[width + x] = inner[columns[x]], inner[columns[radius + width + x]]
        if term % 4 == 3 or term == len(terms) - 1:
            _slide(sums[term - term % 4 :], means[term - term % 4 :])


@njit(cache=True, nogil=True)
def _slide(sums: Rows, means: Rows) -> None:
    """Running means along four rows at once, so that each addition need not wait for the last."""
    span = sums.shape[1] - means.shape[1]
    scale = 1 / (span + 1) ** 2
    a = b = c = d = 0.0
    for x in range(span):
        a, b, c, d = a + sums[0, x], b + sums[1, x], c + sums[2, x], d + sums[3, x]
    for row in range(4):
        changes, entering, leaving = means[row, 1:], sums[row, span + 1 :], sums[row]
        means[row, 0] = sums[row, span] * scale
        for x in range(len(changes)):
            changes[x] = (entering[x] - leaving[x]) * scale
    a, b, c, d = a * scale, b * scale, c * scale, d * scale
    for x in range(means.shape[1]):
        a, b, c, d = a + means[0, x], b + means[1, x], c + means[2, x], d + means[3, x]
        means[0, x], means[1, x], means[2, x], means[3, x] = a, b, c, d


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def _fit_row(means: Rows, epsilon: float, fits: Planes, row: int) -> None:
    """Each window's ridge regression of each source on the colours: three slopes and an intercept."""
    for source in range(len(fits) // 4):
        moments, fit = means[9 + 4 * source :], fits[4 * source :]
        for x in range(means.shape[1]):
            r, g, b, level = means[0, x], means[1, x], means[2, x], moments[3, x]
            rr, rg, rb = means[3, x] - r * r + epsilon, means[4, x] - r * g, means[5, x] - r * b
            gg, gb, bb = means[6, x] - g * g + epsilon, means[7, x] - g * b, means[8, x] - b * b + epsilon
            with_r, with_g, with_b = (
                moments[0, x] - r * level,
                moments[1, x] - g * level,
                moments[2, x] - b * level,
            )
            # Cramer's rule.
            co_rr, co_rg, co_rb = gg * bb - gb * gb, gb * rb - rg * bb, rg * gb - gg * rb
            co_gg, co_gb, co_bb = rr * bb - rb * rb, rb * rg - rr * gb, rr * gg - rg * rg
            scale = 1 / (rr * co_rr + rg * co_rg + rb * co_rb)
            slope_r = (co_rr * with_r + co_rg * with_g + co_rb * with_b) * scale
            slope_g = (co_rg * with_r + co_gg * with_g + co_gb * with_b) * scale
            slope_b = (co_rb * with_r + co_gb * with_g + co_bb * with_b) * scale
            fit[0, row, x], fit[1, row, x], fit[2, row, x] = slope_r, slope_g, slope_b
            fit[3, row, x] = level - slope_r * r - slope_g * g - slope_b * b
