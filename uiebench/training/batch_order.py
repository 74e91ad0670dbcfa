"""The images that a training sees at each step, as a function of the seed and the step alone."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Draw(NamedTuple):
    """A training image, and whether it is flipped left to right."""

    image: int
    mirrored: bool


def draws(seed: int, step: int, records: int, batch_size: int, copies: int = 1) -> list[Draw]:
    """A step's batch. Batches run on from one epoch into the next, so all of them are full.

    Where the records are `copies` versions of the same images, an epoch shows each image in one of them.
    """
    images, batch = records // copies, []
    for position in range(step * batch_size, (step + 1) * batch_size):
        epoch, place = divmod(position, images)
        order, mirrored = _epoch(seed, epoch, images, copies)
        batch.append(Draw(int(order[place]), bool(mirrored[place])))
    return batch


@lru_cache(maxsize=2)
def _epoch(seed: int, epoch: int, images: int, copies: int) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    generator = np.random.default_rng([seed, epoch])
    order, mirrored = generator.permutation(images), generator.random(images) < 0.5
    # A stream of its own, so that order and mirroring are those of a training on one copy.
    copy = generator.spawn(1)[0].integers(copies, size=images)
    return order + images * copy, mirrored
