"""The loop over a training's steps, which follows from the seed and resumes where it was stopped."""

import math
from collections.abc import Callable, Mapping

from uiebench.errors import InputError
from uiebench.plugins import Run
from uiebench.training.torch_support import Checkpoint, Stateful, seed_torch
from uiebench_enhancers.training.history import Losses

_FINAL_RATE_SHARE = 0.01


def count_steps(epochs: int | None, steps: int | None, usual_epochs: int, batches: float) -> int:
    """`batches` is the number in one epoch."""
    if epochs is not None and steps is not None:
        raise InputError("Under `train`, give `epochs` or `steps`, not both.")
    return steps or math.ceil((epochs or usual_epochs) * batches)


def cosine_share(step: int, steps: int) -> float:
    """The share of the first learning rate that is left at this step."""
    return _FINAL_RATE_SHARE + (1 - _FINAL_RATE_SHARE) * (1 + math.cos(math.pi * step / steps)) / 2


def take_steps(
    learn: Callable[[int], Mapping[str, float]], history: Losses, run: Run, **parts: Stateful
) -> None:
    """Calls `learn(step)`, which returns its losses. `parts` are all that it changes."""
    steps = len(history.values)
    checkpoint = Checkpoint(run.scratch / "checkpoint.pt", losses=history, **parts)
    for step in range(checkpoint.restore(), steps):
        seed_torch(run.seed, step)
        losses = learn(step)
        if broken := [name for name, loss in losses.items() if not math.isfinite(loss)]:
            raise FloatingPointError(
                f"The {broken[0]} loss is not finite at step {step + 1}. Lower `learning_rate`."
            )
        history.record(step, losses)
        checkpoint.save_if_due(step + 1)
        run.progress((step + 1) / steps)
