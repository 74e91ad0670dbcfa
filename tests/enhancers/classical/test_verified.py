"""The verified enhancers against their references' outputs, and their options."""

import runpy
from pathlib import Path
from pkgutil import resolve_name

import cv2
import numpy as np
import pytest

from uiebench.plugins.signature import keyword_options
from uiebench_enhancers.classical.specs import SPECS

pytestmark = pytest.mark.filterwarnings("error")

CODE = {spec.name: spec.code for spec in SPECS}
# Each is above the 40 dB that `verified` means, and a little under what the method reaches.
LEAST_DECIBELS = dict.fromkeys(CODE, 80) | {"rghs": 68, "gdcp": 70, "fusion": 53, "ibla": 52}
OTHER_VALUES = {
    "clahe": {"clip_limit": 4, "tiles": 2},
    "wb": {},
    "wb-stretch": {"clip": 0.05},
    "ulap": {
        "depth_weights": (0.9, -0.5),
        "light_share": 0.2,
        "offset": "channels",
        "distance": 4,
        "residual_energy": (0.8, 0.9, 0.9),
        "radius": 5,
        "epsilon": 0.1,
    },
    "udcp": {
        "window": 15,
        "smoothing": "matting",
        "radius": 5,
        "epsilon": 0.1,
        "min_transmission": 0.6,
        "max_transmission": 0.3,
    },
    "dcp": {
        "window": 4,
        "strength": 0.5,
        "light": "colour",
        "light_share": 0.9,
        "smoothing": "matting",
        "radius": 5,
        "epsilon": 0.1,
        "min_transmission": 0.85,
        "max_transmission": 0.5,
    },
    "rghs": {"clip": 0, "chroma_gain": 1, "swap_red_blue": False},
    "fusion": {
        "clip": 0.05,
        "clip_limit": 0.1,
        "tiles": 2,
        "exposure_sigma": 0.01,
        "levels": 1,
        "own_edges": True,
        "saliency_weight": 0,
    },
    "gdcp": {
        "window": 4,
        "light_share": 0.3,
        "far_transmission": 0.4,
        "min_transmission": 0.6,
        "correct_cast": False,
    },
    "ibla": {
        "window": 4,
        "distance": 4,
        "red_range": 3,
        "min_transmission": 0.6,
        "smoothing": "guided",
        "data_weight": 0.1,
    },
}


def enhance(name, image, **options):
    return resolve_name(CODE[name])(image, **options)


@pytest.fixture(scope="module")
def references(shared):
    pairs = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/verified_pairs.py"))["pairs"]
    return list(pairs(shared / "reference/classical"))


@pytest.fixture(scope="module")
def water():
    """Coloured blobs that fade into blue water towards the top."""
    blobs = np.random.default_rng(1).integers(0, 256, (12, 16, 3), np.uint8)
    clarity = np.linspace(0.05, 0.6, 72)[:, None, None]
    return (cv2.resize(blobs, (96, 72)) * clarity + np.array([30, 140, 180]) * (1 - clarity)).astype(np.uint8)


@pytest.mark.parametrize("name", CODE)
def test_it_matches_its_reference(name, references):
    decibels = [
        cv2.PSNR(enhance(name, image, **options), expected)
        for method, options, image, expected in references
        if method == name
    ]
    assert len(decibels) >= 4
    assert min(decibels) >= LEAST_DECIBELS[name]


@pytest.mark.parametrize("name", CODE)
def test_every_option_has_an_effect(name, water):
    assert set(OTHER_VALUES[name]) == set(keyword_options(CODE[name]))
    usual = enhance(name, water)
    for option, value in OTHER_VALUES[name].items():
        assert not np.array_equal(enhance(name, water, **{option: value}), usual), option


def test_ulap_ignores_a_vertical_flip_only_with_the_offset_as_it_was_meant(water):
    def change_on_flipping(offset):
        flipped = enhance("ulap", water[::-1], offset=offset)[::-1]
        return np.abs(flipped.astype(int) - enhance("ulap", water, offset=offset)).max()

    assert change_on_flipping("channels") <= 1
    assert change_on_flipping("rows") > 10


def test_grey_world_makes_the_channel_means_equal(water):
    assert np.ptp(enhance("wb", water // 2).mean(axis=(0, 1))) < 0.5


def test_stretching_keeps_a_saturated_channel_and_stretches_the_others(water):
    result = enhance("wb-stretch", water | np.uint8([0, 0, 255]))
    assert result.min(axis=(0, 1)).tolist() == [0, 0, 255]
    assert result.max(axis=(0, 1)).tolist() == [255, 255, 255]
