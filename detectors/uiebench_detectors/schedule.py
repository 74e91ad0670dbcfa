"""The learning rate at each step."""

import math

WARM_UP_SHARE = 0.05
MOST_WARM_UP_STEPS = 500


def warm_up_steps(steps: int) -> int:
    return min(MOST_WARM_UP_STEPS, math.ceil(WARM_UP_SHARE * steps))


def rate_factor(step: int, steps: int) -> float:
    """The share of the full learning rate: a linear warm-up, then half a cosine."""
    warm_up = warm_up_steps(steps)
    if step < warm_up:
        return (step + 1) / warm_up
    return (1 + math.cos(math.pi * (step - warm_up) / (steps - warm_up))) / 2
