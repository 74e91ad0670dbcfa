"""The baselines whose released weights could not be had, against their authors' networks on seeded ones."""

import numpy as np
import pytest

from uiebench.plugins import registry
from uiebench.plugins.configuring import configure
from uiebench.training.torch_support import exact_inference

# The pattern's size, and the summary of the authors' output for it with `seeded_tensor`'s weights.
EXPECTED = {
    "nu2net": ((56, 72), [-0.803493, 0.393243, -0.634153, -0.357936, -0.020759, -0.343596]),
    "tacl": ((56, 72), [-0.502776, 0.655657, 0.648143, 0.017037, -0.151827, 0.206635]),
    "semi-uir": ((56, 72), [-0.343181, -0.741298, 0.011610, -0.538151, -2.024887, 0.739260]),
    "ccmsr": ((54, 76), [-0.838346, 0.623671, -0.671960, 0.176120, 0.032045, -0.643341]),
    "autoenh": ((56, 72), [0.175176, -0.044927, 0.116523, 0.042981, 0.293473, 0.152680]),
    "funie-gan": ((64, 96), [0.281550, 0.229798, -0.397752, 0.248636, -1.074826, -0.247759]),
    "water-net": ((56, 72), [-0.635258, 0.898294, -0.430224, -0.232332, -0.838232, 0.182363]),
}


def pattern(height, width):
    y, x, channel = np.indices((height, width, 3))
    return (((3 + 2 * channel) * x + (7 - 2 * channel) * y + x * y // 8 + 40 * channel) % 256).astype(
        np.uint8
    )


def summary(output):
    """Six random projections. A change moves each by about its own root mean square."""
    return np.random.RandomState(0).standard_normal((6, output.size)) @ output.ravel() / output.size**0.5


def enhancer(name, weights, **options):
    return configure(registry.find("enhancer", name), {"weights": weights, **options}).function()


@exact_inference()
def unrounded(enhance, image):
    return enhance.forward([image])[0].permute(1, 2, 0).cpu().numpy()


@pytest.mark.parametrize("name", EXPECTED)
def test_outputs_match_the_authors(name, seeded_weights, either_way, device):
    size, expected = EXPECTED[name]
    output = unrounded(enhancer(name, seeded_weights(name), device=device), pattern(*size))
    assert summary(output) == pytest.approx(expected, abs=2e-5)


def test_water_net_clips_a_weak_channel_more_as_its_port_does(seeded_weights):
    blue = pattern(56, 72) // np.uint8([9, 2, 1])
    output = unrounded(enhancer("water-net", seeded_weights("water-net")), blue)
    expected = [-0.309799, 0.529330, -0.317255, -0.094500, -0.493366, 0.098786]
    assert summary(output) == pytest.approx(expected, abs=2e-5)


def test_semi_uirs_hashing_follows_its_own_seed(seeded_weights):
    weights, image = seeded_weights("semi-uir"), pattern(56, 72)
    enhance = enhancer("semi-uir", weights)
    first = unrounded(enhance, image)
    assert np.array_equal(first, unrounded(enhance, image))
    assert np.abs(unrounded(enhancer("semi-uir", weights, seed=1), image) - first).max() > 1e-3
