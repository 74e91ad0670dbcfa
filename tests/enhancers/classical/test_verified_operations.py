"""The shared operations, each against a library or its definition written out slowly."""

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.color import lab2rgb, rgb2lab
from skimage.morphology import reconstruction

from uiebench.images import level_counts
from uiebench_enhancers.operations import colour, filters, histograms
from uiebench_enhancers.operations.equalisation import adaptive_equalise
from uiebench_enhancers.operations.haze import remove_haze
from uiebench_enhancers.operations.matting import matting_filter
from uiebench_enhancers.operations.morphology import fill_holes, local_median
from uiebench_enhancers.operations.pyramids import blend

shapes = st.tuples(st.integers(1, 24), st.integers(1, 24))


def noise(*shape, levels=256):
    return np.random.default_rng(shape).integers(0, levels, shape, np.uint8)


def floats(*shape):
    return np.random.default_rng(shape).random(shape, np.float32)


@given(shapes, st.integers(1, 14))
def test_a_cut_box_mean_averages_what_is_inside(shape, radius):
    values = floats(*shape, 3)
    means = filters.box_mean(values, radius)
    for y, x in np.ndindex(shape):
        window = values[max(y - radius, 0) : y + radius + 1, max(x - radius, 0) : x + radius + 1]
        assert np.allclose(means[y, x], window.mean(axis=(0, 1)), atol=1e-5)


@given(shapes, st.integers(1, 14), st.integers(1, 3))
def test_the_colour_guided_filter_is_a_mean_of_ridge_regressions(shape, radius, count):
    def mean(values):
        return ndimage.uniform_filter(values, 2 * radius + 1, mode="mirror", axes=(0, 1))

    image, sources = noise(*shape, 3), floats(count, *shape)
    design = np.dstack([image / 255, np.ones(shape)])
    normal = mean(design[..., None] * design[..., None, :]) + np.diag([0.01, 0.01, 0.01, 0])
    filtered = filters.colour_guided_filter(image, sources, radius, 0.01)
    for source, result in zip(sources, filtered, strict=True):
        fits = np.linalg.solve(normal, mean(design * source[..., None])[..., None])[..., 0]
        assert np.allclose(result, (mean(fits) * design).sum(axis=2), atol=1e-4)
    assert np.array_equal(
        filters.colour_guided_filter(image, sources, radius, 0.01, overwrite=True), filtered
    )


def test_a_grey_guide_acts_as_one_channel_of_a_colour_guide():
    image, source = noise(20, 30, 3) * np.uint8([0, 1, 0]), floats(20, 30)
    grey = filters.guided_filter(colour.to_float(image[..., 1]), source, 3, 0.01, "mirror")
    assert np.allclose(grey, filters.colour_guided_filter(image, source, 3, 0.01), atol=1e-4)


@given(shapes, st.floats(0, 1), st.sampled_from([2, 256]))
def test_quantiles_follow_the_midpoint_rule(shape, fraction, levels):
    plane = noise(*shape, levels=levels)
    expected = np.quantile(plane.astype(float), fraction, method="hazen")
    assert histograms.quantiles(level_counts(plane), fraction) == pytest.approx(expected)


@given(shapes, st.floats(0, 1))
def test_ties_are_broken_as_a_stable_sort_would(shape, share):
    image, values = noise(*shape, 3), noise(*shape, levels=3)
    count = max(int(share * values.size), 1)
    by_row = image.reshape(-1, 3)[np.argsort(-values.ravel().astype(int), kind="stable")[:count]]
    by_column = image.swapaxes(0, 1).reshape(-1, 3)[np.argsort(values.T.ravel(), kind="stable")[-count:]]
    for ties, expected in (("first", by_row), ("last-by-column", by_column)):
        assert sorted(histograms.colours_at_largest(image, values, count, ties).tolist()) == sorted(
            expected.tolist()
        )


def test_lab_matches_scikit_image():
    image = noise(150, 200, 3)
    assert np.abs(colour.rgb_to_lab(image) - rgb2lab(image)).max() < 0.02
    paler = (rgb2lab(image) * [1, 0.5, 0.5]).astype(np.float32)
    assert np.abs(colour.lab_to_rgb(paler) - 255 * lab2rgb(paler)).max() < 0.8


@pytest.mark.parametrize("white", ["d65", "d50"])
def test_lab_goes_there_and_back_exactly(white):
    image = noise(150, 200, 3)
    assert np.array_equal(colour.lab_to_rgb(colour.rgb_to_lab(image, white), white), image)


def test_equalising_one_unclipped_tile_is_histogram_equalisation():
    plane = noise(20, 30, levels=90)
    expected = np.floor(255 * np.bincount(plane.ravel()).cumsum() / plane.size + 0.5)[plane]
    assert np.array_equal(adaptive_equalise(plane, tiles=1, clip_limit=1), expected)


def test_equalising_towards_a_rayleigh_distribution_gives_its_median():
    median = np.median(adaptive_equalise(noise(64, 64), tiles=1, clip_limit=1, rayleigh=0.2))
    assert median == pytest.approx(255 * 0.2 * np.sqrt(2 * np.log(2)), abs=1)


@given(shapes)
def test_hole_filling_is_reconstruction_by_erosion(shape):
    plane = floats(*shape)
    seed = plane.copy()
    seed[1:-1, 1:-1] = 1
    assert np.allclose(fill_holes(plane), reconstruction(seed, plane, "erosion"), rtol=0, atol=2e-5)


@given(shapes, st.sampled_from([1, 3, 7]))
def test_the_median_matches_scipy(shape, window):
    ranks = (768 * floats(*shape)).astype(np.uint16)
    assert np.array_equal(local_median(ranks, window), ndimage.median_filter(ranks, window, mode="reflect"))


@given(shapes, st.integers(1, 6))
def test_blending_by_constant_weights_is_a_weighted_mean(shape, levels):
    images = noise(3, *shape, 3)
    blended = blend(list(images), [np.full(shape, weight, np.float32) for weight in (1, 2, 5)], levels)
    assert np.allclose(blended, np.average(images, axis=0, weights=(1, 2, 5)), atol=1e-2)


def test_blending_enlarges_with_the_catmull_rom_kernel():
    # Weight on a sparse grid is 1/4 after the blur, and 1 at the next level.
    image, weight = floats(41, 61, 1), np.zeros((41, 61), np.float32)
    weight[::2, ::2] = 1
    coarse = np.asarray(
        PIL.Image.fromarray(image[::2, ::2, 0]).resize((61, 41), PIL.Image.Resampling.BICUBIC)
    )
    blended = blend([np.zeros_like(image), image], [1 - weight, weight], 2)[..., 0]
    assert np.allclose(blended[4:-4, 4:-4], (coarse + (image[..., 0] - coarse) / 4)[4:-4, 4:-4], atol=1e-5)


def test_removing_haze_undoes_adding_it():
    scene, light, transmission = noise(20, 30, 3), np.array([30, 150, 200]), 0.5 + floats(3, 20, 30) / 2
    hazy = np.rint(light + (scene - light) * np.moveaxis(transmission, 0, 2)).astype(np.uint8)
    assert cv2.absdiff(remove_haze(hazy, light, transmission, (0.1, 1)), scene).max() <= 1


# Single precision holds a data weight of 1e-5 to a few percent, which shows on a plane of pure noise.
@pytest.mark.parametrize(("data_weight", "tolerance"), [(1e-5, 1e-2), (1e-2, 0.5 / 255)])
@pytest.mark.parametrize("shape", [(19, 26), (26, 19), (3, 30), (30, 3), (9, 4)], ids=str)
@pytest.mark.parametrize("channels", [[0, 1, 2], [0, 0, 0]], ids=["colour", "grey"])
def test_matting_matches_a_dense_solve(shape, data_weight, tolerance, channels):
    image, plane = cv2.blur(noise(*shape, 3), (5, 5))[..., channels], floats(*shape)
    system = data_weight * np.eye(plane.size)
    numbers = np.arange(plane.size).reshape(shape)
    for window in np.lib.stride_tricks.sliding_window_view(numbers, (3, 3)).reshape(-1, 9):
        colours = image.reshape(-1, 3)[window] / 255
        colours -= colours.mean(axis=0)
        fit = colours @ np.linalg.solve(colours.T @ colours + 1e-7 * np.eye(3), colours.T)
        system[np.ix_(window, window)] += np.eye(9) - 1 / 9 - fit
    expected = np.linalg.solve(system, data_weight * plane.ravel()).reshape(shape)
    assert np.abs(matting_filter(image, data_weight)(plane) - expected).max() < tolerance
