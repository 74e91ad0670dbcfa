import numpy as np
import pytest
import torch

from uiebench.errors import InputError
from uiebench_enhancers.learned.wrapper import Wrapper


def noise(height, width, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


class Spy:
    def __call__(self, images):
        self.seen = images.clone()
        return images


@pytest.mark.parametrize("value_range", [(0, 1), (-1, 1), (0, 255)])
@pytest.mark.parametrize("channels", ["rgb", "bgr"])
@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (2, 40), (37, 21)])
def test_an_identity_network_changes_nothing(value_range, channels, channels_last, shape):
    image = noise(*shape)
    wrapper = Wrapper(
        Spy(), value_range=value_range, channels=channels, multiple=16, channels_last=channels_last
    )
    assert np.array_equal(wrapper(image), image)


def test_the_network_sees_its_own_range_and_order():
    spy = Spy()
    Wrapper(spy, value_range=(-1, 1), channels="bgr")(np.full((4, 5, 3), (255, 51, 0), np.uint8))
    assert spy.seen.dtype == torch.float32
    assert spy.seen.is_contiguous()
    assert spy.seen[0, :, 0, 0].tolist() == pytest.approx([-1, -0.6, 1])


def test_padding_mirrors_up_to_the_multiple_and_the_smallest_side():
    spy, image = Spy(), noise(5, 33)
    Wrapper(spy, value_range=(0, 255), multiple=8, smallest=12)(image)
    expected = np.pad(image, ((0, 11), (0, 7), (0, 0)), "reflect")
    assert np.array_equal(spy.seen[0].permute(1, 2, 0), expected)


def test_a_fixed_size_is_reached_by_resizing():
    spy = Spy()
    assert Wrapper(spy, size=(16, 8))(noise(30, 21)).shape == (30, 21, 3)
    assert spy.seen.shape == (1, 3, 8, 16)


def test_output_is_clipped_and_rounded_in_its_own_range():
    levels = torch.tensor([-1e20, 100.6, 1e20]).view(1, 3, 1, 1)
    assert Wrapper(lambda images: levels, output_range=(0, 255))(noise(1, 1)).tolist() == [[[0, 101, 255]]]


def test_a_network_that_couples_its_batch_gives_each_image_its_own_result():
    wrapper = Wrapper(lambda images: images / images.max())
    images = [noise(8, 8) // 4, noise(8, 8, 1), noise(9, 5, 2) // 2]
    for together, image in zip(wrapper.batch(images), images, strict=True):
        assert np.array_equal(together, wrapper(image))
        assert together.max() == 255


def test_a_module_runs_in_evaluation_mode_and_cannot_touch_the_input():
    image = noise(6, 6)
    assert np.array_equal(Wrapper(torch.nn.Dropout())(image), image)
    assert not Wrapper(torch.Tensor.zero_, value_range=(0, 255))(image).any()
    assert np.array_equal(image, noise(6, 6))


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (lambda images: (images, images), "a tuple, not a tensor"),
        (lambda images: images[..., :4], r"\(1, 3, 5, 4\) for \(1, 3, 5, 5\).*`multiple`"),
        (lambda images: images * torch.nan, "not finite"),
    ],
)
def test_a_wrong_output_is_explained(network, message):
    with pytest.raises(InputError, match=message):
        Wrapper(network)(noise(5, 5))


def test_a_range_must_rise():
    with pytest.raises(InputError, match="from 1 to 1"):
        Wrapper(Spy(), value_range=(1, 1))
