"""The quality metrics in decodes, alone and beside the fastest public code.

No public Python code computes the whole of CCF, so the public side is charged for its fog term only, and
nothing for entropy.
"""

import runpy
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

from figures import Figure, Inputs
from timing import in_decodes, seconds_each

from uiebench.images import Image
from uiebench.quality.ccf import ccf
from uiebench.quality.entropy import entropy
from uiebench.quality.psnr import psnr
from uiebench.quality.ssim import ssim
from uiebench.quality.uciqe import uciqe
from uiebench.quality.uiqm import uiqm

Metrics = dict[str, Callable[[Image], object]]

DEFAULTS: Metrics = {"uiqm": uiqm, "uciqe": uciqe, "ccf": ccf, "entropy": entropy}
MOST_DECODES = {"all four": 12}


def ours(reference: Image) -> Metrics:
    return DEFAULTS | {
        "all four": together(DEFAULTS),
        "uiqm:matlab": partial(uiqm, variant="matlab"),
        "uiqm:matlab, one row fewer": lambda image: uiqm(image[1:], variant="matlab"),
        "uciqe:authors-python": partial(uciqe, variant="authors-python"),
        "psnr": partial(psnr, reference=reference),
        "ssim": partial(ssim, reference=reference),
    }


def public(dtiuie: Path, uciqe_checkout: Path) -> Metrics:
    import pyfade
    import torch

    torch.set_num_threads(1)
    sys.path.append(str(dtiuie))
    their_uiqm = runpy.run_path(str(dtiuie / "uie_eval.py"))["compute_uiqm"]
    their_uciqe = runpy.run_path(str(uciqe_checkout / "UCIQE.py"))["uciqe"]

    def uciqe_without_decoding(image: Image) -> object:
        with patch("cv2.imread", lambda _: image):
            return their_uciqe(1, "")

    metrics: Metrics = {
        "uiqm": lambda image: their_uiqm(torch.from_numpy(image).permute(2, 0, 1)[None] / 255),
        "uciqe": uciqe_without_decoding,
        "ccf": pyfade.fade,
    }
    return metrics | {"all four": together(metrics)}


def together(metrics: Metrics) -> Callable[[Image], object]:
    return lambda image: [metric(image) for metric in metrics.values()]


def figures(inputs: Inputs) -> Iterator[Figure]:
    images, checkouts = inputs.photographs(40), (inputs.peer("DTIUIE"), inputs.peer("UCIQE"))
    seconds = {}
    for name, metric in ours(images[0]).items():
        decodes, seconds[name] = in_decodes(metric, images * 2)
        yield Figure(name, decodes, "decodes", f"{1000 * seconds[name]:.1f} ms", MOST_DECODES.get(name))
    for name, metric in public(*checkouts).items() if all(checkouts) else ():
        theirs = seconds_each(metric, images[:12])
        ratio, remark = theirs / seconds[name], f"{1000 * theirs:.0f} ms"
        yield Figure(f"{name}, against public code", ratio, "x", remark, at_least=10)
