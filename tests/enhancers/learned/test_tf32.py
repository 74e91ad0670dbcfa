"""The networks that may use TF32 on a GPU, with its rounding imitated on the CPU."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from tests.enhancers.learned.test_seeded_weights import enhancer
from uiebench.images import read_image
from uiebench.training import winograd


def to_ten_bits(values):
    return ((values.view(torch.int32) + 0x1000) & ~0x1FFF).view(torch.float32)


@pytest.mark.parametrize("name", ["usuir", "tfuie", "mobileie", "fa-plus", "deep-wavenet"])
def test_only_those_that_stay_within_one_level_may_use_it(name, shared, monkeypatch):
    monkeypatch.setattr(winograd, "suits_threads", lambda **_: False)
    enhance = enhancer(name, shared / "reference/learned" / name, device="cpu")
    photograph = read_image(shared / "reference/learned/usuir/input_1.png")[::2, ::2].copy()
    # Normalising an image of open water magnifies rounding the most.
    images = [photograph, *(photograph // haze + np.uint8([30, 130, 110]) for haze in (8, 64))]
    exact, convolve = enhance.unrounded(images), F.conv2d
    monkeypatch.setattr(
        F, "conv2d", lambda maps, kernel, *rest: convolve(to_ten_bits(maps), to_ten_bits(kernel), *rest)
    )
    levels = 255 * np.abs(np.subtract(enhance.unrounded(images), exact)).max() / np.ptp(enhance.output_range)
    assert enhance.tf32 == (levels < 1)
