"""The operations under the reconstructed enhancers, against slow and plain forms of their definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats
from skimage.filters import threshold_isodata

from uiebench_enhancers.operations import wavelets
from uiebench_enhancers.operations.balance import stretch_spread
from uiebench_enhancers.operations.equalisation import entropy_split, iterated_split, split_equalise
from uiebench_enhancers.operations.layers import base_layer

shapes = st.tuples(st.integers(1, 24), st.integers(1, 24))
levels = st.lists(st.integers(0, 255), min_size=2, max_size=60).filter(lambda each: len(set(each)) > 1)


def noise(shape, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32)


@given(shapes, st.integers(1, 5))
def test_fusing_a_plane_with_itself_returns_it(shape, depth):
    plane = noise(shape)
    np.testing.assert_allclose(wavelets.fuse(plane.copy(), plane.copy(), 0.3, depth), plane, atol=1e-5)


@given(st.tuples(st.integers(3, 24), st.integers(3, 24)))
def test_fusion_with_a_flat_plane_swaps_the_spline_low_band(shape):
    plane = noise(shape)
    low, spread = np.array([-1, 2, 6, 2, -1]) / 8, np.array([1, 2, 1]) / 2
    band = np.zeros(shape)
    band[::2, ::2] = ndimage.convolve(plane, np.outer(low, low), mode="mirror")[::2, ::2]
    expected = plane - ndimage.convolve(band, np.outer(spread, spread), mode="mirror") + 7
    np.testing.assert_allclose(wavelets.fuse(np.full(shape, 7, np.float32), plane, 1, 1), expected, atol=1e-4)


@given(levels)
def test_iterated_split_is_an_isodata_threshold(values):
    counts = np.bincount(values, minlength=256)
    assert iterated_split(counts) in threshold_isodata(np.uint8(values), return_all=True)


@given(levels)
def test_entropy_split_has_the_largest_summed_entropy(values):
    counts = np.bincount(values, minlength=256)
    entropies = {
        split: stats.entropy(counts[: split + 1]) + stats.entropy(counts[split + 1 :])
        for split in sorted(set(values))[:-1]
    }
    assert entropies[entropy_split(counts)] == pytest.approx(max(entropies.values()))


def test_split_equalise_spreads_each_side_and_leaves_a_flat_channel():
    image = np.uint8([[[level, 9, level] for level in (10, 11, 200, 201)]])
    result = split_equalise(image, lambda counts: 55)
    assert result[0].T.tolist() == [[28, 55, 155, 255], [9] * 4, [28, 55, 155, 255]]


def test_stretch_spread_centres_each_channel_unless_cut_to_the_range():
    image = np.uint8([[[0, 100, 7], [40, 140, 7]]])
    assert stretch_spread(image, 2.5)[0].T.tolist() == [[77, 179], [77, 179], [7, 7]]
    assert stretch_spread(image, 2.5, within_range=True)[0].T.tolist() == [[0, 146], [77, 179], [7, 7]]


def plain_base_layer(source, base_weight, detail_weight, rounds):
    def gradient(plane):
        return np.stack([np.roll(plane, -1, axis) - plane for axis in range(2)])

    def adjoint(field):
        return sum(np.roll(field[axis], 1, axis) - field[axis] for axis in range(2))

    impulse = np.zeros(source.shape)
    impulse[0, 0] = 1
    laplacian = np.fft.fft2(adjoint(gradient(impulse)))
    soft = hard = soft_dual = hard_dual = np.zeros((2, *source.shape))
    for penalty in 2.0 ** np.arange(rounds):
        wish = penalty * (soft + gradient(source) - hard) + soft_dual - hard_dual
        base = np.fft.ifft2(np.fft.fft2(source + adjoint(wish)) / (1 + 2 * penalty * laplacian)).real
        soft = gradient(base) - soft_dual / penalty
        soft = np.sign(soft) * np.maximum(np.abs(soft) - base_weight / penalty, 0)
        hard = gradient(source - base) - hard_dual / penalty
        hard = hard * (hard**2 >= 2 * detail_weight / penalty)
        soft_dual = soft_dual + penalty * (soft - gradient(base))
        hard_dual = hard_dual + penalty * (hard - gradient(source - base))
    return base


@pytest.mark.parametrize("shape", [(16, 20), (15, 20), (16, 25), (9, 15), (1, 12), (12, 1), (1, 1)])
def test_base_layer_follows_the_admm_equations(shape):
    plane = noise(shape)
    expected = plain_base_layer(plane.astype(float), 0.25, 0.025, 20)
    np.testing.assert_allclose(base_layer(plane, 0.25, 0.025, 20), expected, atol=1e-4)
