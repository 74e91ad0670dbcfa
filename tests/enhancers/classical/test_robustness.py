"""What every classical enhancer owes any input."""

from pkgutil import resolve_name

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uiebench_enhancers.classical import reconstructed_specs, specs

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module", params=[*specs.SPECS, *reconstructed_specs.SPECS], ids=lambda spec: spec.name)
def spec(request):
    return request.param


@pytest.fixture(scope="module")
def enhance(spec):
    """The enhancer, with the contract checked on every call."""
    function = resolve_name(spec.code)

    def checked(image):
        before = image.copy()
        result = function(image)
        assert (result.shape, result.dtype) == (image.shape, np.uint8)
        assert np.array_equal(image, before)
        assert not np.shares_memory(result, image)
        return result

    return checked


def scene(height, width):
    """Blobs of light and shade in blue-green water, with a little noise."""
    random = np.random.default_rng(0)
    shade = cv2.resize(random.random((6, 8), np.float32), (width, height), interpolation=cv2.INTER_CUBIC)
    pixels = shade[..., None] * np.float32([110, 130, 120]) + np.float32([20, 60, 70])
    return np.clip(pixels + random.integers(-3, 4, pixels.shape, np.int8), 0, 255).astype(np.uint8)


def flat(colour):
    return np.full((40, 56, 3), colour, np.uint8)


def likeness(image, result):
    """The correlation of their brightness, which blanking, inversion and wrapped levels all destroy."""
    assert np.ptp(result.sum(axis=2)) > 0
    return np.corrcoef(image.sum(axis=2).ravel(), result.sum(axis=2).ravel())[0, 1]


def test_the_same_input_gives_the_same_output(enhance):
    image = scene(60, 83)
    first = enhance(image)
    enhance(255 - image)
    assert np.array_equal(enhance(image), first)
    assert not np.array_equal(first, image)


def test_memory_layout_makes_no_difference(enhance):
    image = scene(45, 62)
    read_only = image.copy()
    read_only.flags.writeable = False
    reversed_view = image[::-1, :, ::-1].copy()[::-1, :, ::-1]
    expected = enhance(image)
    for other in (read_only, reversed_view, np.asfortranarray(image)):
        assert np.array_equal(enhance(other), expected)


@pytest.mark.parametrize(
    ("colour", "darkest", "brightest"),
    [(0, 0, 24), (255, 224, 255), (128, 64, 192), ((20, 130, 170), 48, 208), ((0, 90, 140), 32, 208)],
    ids=["black", "white", "grey", "blue", "no-red"],
)
def test_a_flat_image_stays_flat_and_about_as_bright(enhance, colour, darkest, brightest):
    result = enhance(flat(colour))
    assert np.ptp(result, axis=(0, 1)).max() <= 2
    assert darkest <= result.mean() <= brightest


def test_a_grey_image_keeps_its_content_and_gains_no_colour(spec, enhance):
    image = scene(60, 83)[..., [1, 1, 1]]
    result = enhance(image)
    assert likeness(image, result) > 0.6
    # ULAP assumes that water took the red away, whatever the image shows.
    assert np.ptp(result, axis=2).mean() < 8 or spec.name == "ulap"


def test_an_image_with_no_red_keeps_its_content(enhance):
    image = scene(60, 83) * np.uint8([0, 1, 1])
    assert likeness(image, enhance(image)) > 0.6


@pytest.mark.parametrize("shape", [(8, 8), (50, 1), (1, 50), (2, 40), (3, 3)], ids=str)
def test_a_tiny_image_keeps_its_content(enhance, shape):
    image = scene(*shape)
    assert likeness(image, enhance(image)) > 0.4


def test_a_single_pixel_does_not_turn_black_or_white(enhance):
    assert 0 < enhance(np.uint8([[[40, 120, 150]]])).mean() < 255


def test_extreme_levels_do_not_wrap(enhance):
    image = scene(60, 83)
    image[10:30, 10:30], image[30:50, 50:70] = 0, 255
    result = enhance(image)
    assert result[14:26, 14:26].max() < result[34:46, 54:66].min()


def test_a_speck_on_black_survives(enhance):
    image = flat(0)
    image[20:22, 30:32] = 200
    result = enhance(image)
    assert result[20:22, 30:32].mean() > np.median(result) + 50


@settings(max_examples=15)
@given(st.integers(1, 24), st.integers(1, 24), st.lists(st.integers(0, 255), min_size=1, max_size=4))
def test_any_size_with_few_levels_keeps_the_contract(enhance, height, width, levels):
    image = np.random.default_rng(0).choice(np.uint8(levels), (height, width, 3))
    assert np.array_equal(enhance(image), enhance(image))


@pytest.mark.slow
def test_a_4k_image_keeps_its_content(enhance):
    image = scene(2160, 3840)
    assert likeness(image[::8, ::8], enhance(image)[::8, ::8]) > 0.5
