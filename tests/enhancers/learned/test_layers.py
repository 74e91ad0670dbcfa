import pytest
import torch
import torch.nn.functional as F
from torchvision.ops import deform_conv2d

from uiebench_enhancers.learned import layers
from uiebench_enhancers.learned.deformable import DeformableConv
from uiebench_enhancers.learned.layers import max_pooled, stretch


def noise(*shape):
    values = torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))
    return values.contiguous(memory_format=torch.channels_last) if len(shape) == 4 else values


@pytest.mark.parametrize("size", [(70, 13), (71, 12), (72, 17), (67, 14), (5, 5), (6, 160)])
@pytest.mark.parametrize(
    ("side", "geometry"),
    [
        (1, {}),
        (3, {}),
        (3, {"mirror": True}),
        (7, {"mirror": True}),
        (3, {"stride": 2}),
        (3, {"dilation": 4}),
        (3, {"groups": 24}),
    ],
)
def test_convolution_is_torchs(size, side, geometry, either_way, monkeypatch):
    monkeypatch.setattr(layers, "_LARGEST_STRIP", 1)
    parts = noise(1, 16, *size), noise(1, 8, *size)
    weight, bias = noise(24, 24 // geometry.get("groups", 1), side, side), noise(24)
    plain = dict(geometry)
    mode = "reflect" if plain.pop("mirror", False) else "constant"
    padded = F.pad(torch.cat(parts, 1), [side // 2 * plain.get("dilation", 1)] * 4, mode)
    expected = F.conv2d(padded, weight, bias, **plain)
    result = layers.Conv(weight, bias, **geometry)(*parts)
    torch.testing.assert_close(result, expected, rtol=0, atol=5e-5 * expected.abs().max().item())


@pytest.mark.parametrize("relu", [False, True])
def test_instance_norm_is_torchs_far_from_zero_too(relu, either_way):
    maps, gain, offset = noise(1, 5, 40, 30) + 100, noise(5), noise(5).flip(0)
    expected = F.instance_norm(maps.double(), weight=gain.double(), bias=offset.double()).float()
    result = layers.InstanceNorm(gain, offset, relu=relu)(maps)
    torch.testing.assert_close(result, expected.relu() if relu else expected, rtol=0, atol=1e-4)


def test_instance_norm_does_not_hide_what_is_not_a_number(either_way):
    assert layers.instance_norm(2)(noise(1, 2, 3, 3) * torch.nan).isnan().all()


def test_deformable_convolution_is_torchvisions():
    maps, weight = noise(1, 4, 37, 31), noise(5, 4, 3, 3)
    offsets, shares = 3 * noise(1, 18, 37, 31), noise(1, 9, 37, 31).sigmoid()
    offsets[..., :5] = offsets[..., :5].round()
    offsets[..., -1] *= 1e6
    expected = deform_conv2d(maps, offsets, weight, padding=(1, 1), mask=shares)
    torch.testing.assert_close(DeformableConv(weight)(maps, offsets, shares), expected, rtol=0, atol=1e-4)


def test_pooling_is_torchs_on_odd_sides(either_way):
    maps = noise(1, 3, 7, 10)
    assert torch.equal(max_pooled(maps), F.max_pool2d(maps, 2))


def test_only_an_image_that_leaves_the_range_is_stretched():
    inside = torch.tensor([[0.2, 0.4], [0.5, 0.6], [0.1, 1.0]]).view(1, 3, 1, 2)
    result = stretch(torch.cat([inside, 1.01 * inside]))
    assert torch.equal(result[:1], inside)
    assert result[1].flatten().tolist() == pytest.approx([0, 1] * 3, abs=1e-5)
