"""The classical enhancers in decodes, and their time and memory at 4K."""

import tracemalloc
from collections.abc import Callable, Iterator
from pkgutil import resolve_name

import numpy as np
from figures import Figure, Inputs
from timing import in_decodes, seconds_each

from uiebench.images import Image
from uiebench_enhancers.classical import reconstructed_specs, specs

CODE = {spec.name: str(spec.code) for spec in (*specs.SPECS, *reconstructed_specs.SPECS)}
WIDTH_4K, HEIGHT_4K = 3840, 2160
MOST_DECODES = {
    "clahe": 6,
    **dict.fromkeys(["wb", "wb-stretch"], 1.5),
    **dict.fromkeys(["ulap", "udcp", "dcp", "rghs"], 20),
    **dict.fromkeys(["fusion", "acdc", "wwpf", "mlle", "cbla", "gdcp"], 40),
    **dict.fromkeys(["tebcf", "bayesret", "pcde", "icsp"], 120),
    "ibla": 600,
}


def mosaic(images: list[Image]) -> Image:
    """A 4K image tiled from 800x600 ones. An enlargement would be smoother, and so easier."""
    rows = [np.hstack([images[(5 * row + column) % len(images)] for column in range(5)]) for row in range(4)]
    return np.vstack(rows)[:HEIGHT_4K, :WIDTH_4K].copy()


def held_megabytes(enhance: Callable[[Image], Image], image: Image) -> float:
    """The most that a call holds in arrays at once, its result included. OpenCV's own buffers go unseen."""
    tracemalloc.start()
    enhance(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def figures(inputs: Inputs) -> Iterator[Figure]:
    images = inputs.photographs(12)
    large = mosaic(images)
    for name, code in CODE.items():
        enhance = resolve_name(code)
        decodes, seconds = in_decodes(enhance, images)
        large_seconds = seconds_each(enhance, [large] * (3 if seconds < 0.1 else 1))
        remark = (
            f"{1000 * seconds:.1f} ms, {held_megabytes(enhance, images[0]):.0f} MB; "
            f"4K: {1000 * large_seconds:,.0f} ms, {held_megabytes(enhance, large):,.0f} MB"
        )
        yield Figure(name, decodes, "decodes", remark, MOST_DECODES[name])
