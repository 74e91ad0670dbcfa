import pytest
import torch
import torch.nn.functional as F

pytestmark = [pytest.mark.slow, pytest.mark.needs("mmdet")]


@pytest.fixture
def water():
    from uiebench_detectors.openmmlab import water_mask

    torch.manual_seed(0)
    return water_mask


def square(side):
    """Covers the middle five sevenths."""
    return F.pad(torch.ones(1, 1, side * 5 // 7, side * 5 // 7), [side // 7] * 4)


def test_the_outline_is_a_band_on_both_sides_of_the_edge(water):
    # One row of a 7 x 7 window is 14% of it, just under the threshold, so the band is 2 pixels deep.
    assert water.outline(square(28), 3)[0, 0, 14].nonzero().flatten().tolist() == [2, 3, 4, 5, 22, 23, 24, 25]


def test_the_fine_mask_is_trained_near_the_outline_only(water):
    targets = [square(side) for side in (14, 28, 56)]
    logits = [(2 * each - 1).requires_grad_() for each in targets]
    loss = water.boundary_loss(logits, targets)
    loss.backward()
    assert loss.item() == pytest.approx((0.25 + 0.65 + 1) * F.softplus(torch.tensor(-1.0)).item())
    assert logits[0].grad.all()
    assert logits[1].grad.all()
    assert logits[2].grad[0, 0, 28, [0, 7, 8, 28]].bool().tolist() == [False, True, True, False]


def test_the_fine_mask_is_used_near_the_outline_only(water):
    joined = water.joined(2 * square(28) - 1, torch.full((1, 1, 56, 56), 7.0))
    assert joined[0, 0, 28, [0, 7, 8, 28]].tolist() == [-1, 7, 7, 1]


def test_a_patch_attends_to_those_least_like_it(water):
    nodes = torch.arange(2000.0).view(1, -1, 1)
    edges = water.least_alike(nodes)[0]
    assert sorted(edges[0].tolist()) == list(range(1989, 2000))
    assert sorted(edges[-1].tolist()) == list(range(11))


def test_every_layer_of_the_head_learns_and_only_the_regions_own_class(water):
    head = water.WaterMaskHead(num_classes=3, channels=16)
    rois, labels = torch.tensor([[0.0, 4, 4, 40, 50]]), torch.tensor([1])
    logits = head(torch.randn(1, 16, 14, 14), torch.randn(1, 16, 16, 20), rois, labels, 4)
    water.boundary_loss(logits, [square(side) for side in (14, 28, 56)]).backward()
    assert [name for name, each in head.named_parameters() if not each.grad.any()] == []
    assert head.levels[0].logits.bias.grad.bool().tolist() == [False, True, False]
