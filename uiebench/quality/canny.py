"""CCF's test of whether a block holds edges: Canny's detector with MATLAB's defaults, stopped early."""

import math

import numpy as np
from numpy.typing import NDArray

from uiebench.quality.kernel import kernel
from uiebench.quality.planes import pad

SIDE = 64
_ENOUGH = 9
_RADIUS = 6
_BINS = 64

_GAUSSIAN = np.exp(-(np.arange(-_RADIUS, _RADIUS + 1) ** 2) / 4)
# Each filter from its centre outwards. Their scale cancels.
_SMOOTH = _GAUSSIAN[_RADIUS:].astype(np.float32)
_DERIVE = -np.gradient(_GAUSSIAN)[_RADIUS:].astype(np.float32)

Floats = NDArray[np.float32]


def has_edges(blocks: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """For each of N x 64 x 64 grey blocks, whether it holds nine edge pixels when taken alone."""
    padded = pad(blocks.reshape(-1, SIDE), 0, _RADIUS)
    filtered = np.empty((2, SIDE + 2 * _RADIUS, SIDE), np.float32)
    gradient = np.empty((3, SIDE, SIDE), np.float32)
    found = np.empty(len(blocks), bool)
    seen, queue = np.empty(SIDE**2, bool), np.empty(_ENOUGH + 8, np.int64)
    blocks = padded.reshape(len(blocks), SIDE, -1)
    _test_each(blocks, filtered, gradient, gradient.reshape(3, -1), seen, queue, found)
    return found


@kernel
def _test_each(
    blocks: NDArray[np.uint8],
    filtered: Floats,
    gradient: Floats,
    flat: Floats,
    seen: NDArray[np.bool_],
    queue: NDArray[np.int64],
    found: NDArray[np.bool_],
) -> None:
    for index in range(len(blocks)):
        _differentiate(blocks[index], filtered, gradient)
        found[index] = _enough_edges(flat[0], flat[1], flat[2], _high_threshold(flat[2]), seen, queue)


@kernel
def _differentiate(block: NDArray[np.uint8], filtered: Floats, gradient: Floats) -> None:
    """Fills `gradient` with the derivative across, the derivative down and their magnitude."""
    for y in range(SIDE + 2 * _RADIUS):
        row = block[min(max(y - _RADIUS, 0), SIDE - 1)]
        for x in range(SIDE):
            smooth, derived = _SMOOTH[0] * np.float32(row[x + _RADIUS]), np.float32(0)
            for k in range(1, _RADIUS + 1):
                after, before = np.float32(row[x + _RADIUS + k]), np.float32(row[x + _RADIUS - k])
                smooth += _SMOOTH[k] * (after + before)
                derived += _DERIVE[k] * (after - before)
            filtered[0, y, x], filtered[1, y, x] = derived, smooth
    for y in range(SIDE):
        for x in range(SIDE):
            across, down = _SMOOTH[0] * filtered[0, y + _RADIUS, x], np.float32(0)
            for k in range(1, _RADIUS + 1):
                across += _SMOOTH[k] * (filtered[0, y + _RADIUS + k, x] + filtered[0, y + _RADIUS - k, x])
                down += _DERIVE[k] * (filtered[1, y + _RADIUS + k, x] - filtered[1, y + _RADIUS - k, x])
            gradient[0, y, x], gradient[1, y, x] = across, down
            gradient[2, y, x] = math.sqrt(across * across + down * down)


@kernel
def _high_threshold(magnitude: Floats) -> float:
    """The top of the histogram bin that holds the 70th percentile, found by bisection, which vectorises."""
    # Positive floats are in the same order as their bits, and only an integer maximum vectorises.
    bits = np.int32(0)
    for i in range(SIDE**2):
        bits = max(bits, np.float32(magnitude[i]).view(np.int32))
    peak = np.int32(bits).view(np.float32)
    level, step = 0, _BINS // 2
    while step:
        edge, below = np.float32((level + step - 0.5) / (_BINS - 1) * peak), np.float32(0)
        for i in range(SIDE**2):
            below += np.float32(magnitude[i] < edge)
        level += step if below <= 0.7 * SIDE**2 else 0
        step //= 2
    return float(peak) * (level + 1) / _BINS


@kernel
def _enough_edges(
    across: Floats,
    down: Floats,
    magnitude: Floats,
    high: float,
    seen: NDArray[np.bool_],
    queue: NDArray[np.int64],
) -> bool:
    """Follows weak ridges outwards from strong ones, until there are enough pixels."""
    for i in range(SIDE**2):
        seen[i] = False
    followed = found = 0
    for start in range(SIDE, SIDE**2 - SIDE):
        if magnitude[start] > high and not seen[start] and _on_ridge(across, down, magnitude, start):
            seen[start], queue[found] = True, start
            found += 1
        while followed < found:
            if found >= _ENOUGH:
                return True
            for neighbour in range(9):
                i = queue[followed] + (neighbour // 3 - 1) * SIDE + neighbour % 3 - 1
                if magnitude[i] > 0.4 * high and not seen[i] and _on_ridge(across, down, magnitude, i):
                    seen[i], queue[found] = True, i
                    found += 1
            followed += 1
    return False


@kernel
def _on_ridge(across: Floats, down: Floats, magnitude: Floats, i: int) -> bool:
    """Whether an inner pixel is at least as strong as both points one step along its gradient."""
    if not (0 < i // SIDE < SIDE - 1 and 0 < i % SIDE < SIDE - 1):
        return False
    dx, dy = abs(across[i]), abs(down[i])
    step_x, step_y = (1 if across[i] > 0 else -1), (SIDE if down[i] > 0 else -SIDE)
    straight, diagonal = (step_x if dx > dy else step_y), step_x + step_y
    slope = min(dx, dy) / max(dx, dy)
    ahead = magnitude[i + straight] + slope * (magnitude[i + diagonal] - magnitude[i + straight])
    behind = magnitude[i - straight] + slope * (magnitude[i - diagonal] - magnitude[i - straight])
    return magnitude[i] >= max(ahead, behind)
