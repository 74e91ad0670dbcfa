"""mmcv's own entry points on the stand-in for its compiled ops, against plain torch."""

import subprocess
import sys
from importlib import import_module

import pytest
import torch
import torchvision

from uiebench.errors import InputError

pytestmark = [pytest.mark.slow, pytest.mark.needs("mmcv")]


@pytest.fixture
def ops():
    from uiebench_detectors.openmmlab import ops as stand_in

    if import_module("mmcv._ext") is not stand_in:
        pytest.skip("this mmcv has compiled ops")
    torch.manual_seed(0)
    return import_module("mmcv.ops")


def assert_same_with_gradients(ours, reference, *inputs):
    results = []
    for function in (ours, reference):
        leaves = [each.clone().requires_grad_() for each in inputs]
        value = function(*leaves)
        upstream = torch.linspace(-1, 2, value.numel()).view(value.shape)
        results.append([value, *torch.autograd.grad(value, leaves, upstream)])
    torch.testing.assert_close(*results)


def test_roi_align(ops):
    rois = torch.tensor([[1, 2.5, 1, 20, 15], [0, 0, 3, 9, 12.5]])
    assert_same_with_gradients(
        lambda maps: ops.RoIAlign((3, 5), 0.5)(maps, rois),
        lambda maps: torchvision.ops.roi_align(maps, rois, (3, 5), 0.5, aligned=True),
        torch.randn(2, 3, 9, 12),
    )


def test_nms_counts_edge_pixels_only_with_an_offset(ops):
    boxes, scores = torch.tensor([[0.0, 0, 2, 2], [1, 0, 3, 2]]), torch.tensor([0.5, 0.9])
    assert ops.nms(boxes, scores, 0.4)[1].tolist() == [1, 0]  # IoU 1/3
    assert ops.nms(boxes, scores, 0.4, offset=1)[1].tolist() == [1]  # IoU 1/2


@pytest.mark.needs("mmdet")
def test_focal_loss(ops):
    from mmdet.models.losses.focal_loss import py_sigmoid_focal_loss

    labels = torch.tensor([0, 3, 2, 3])
    wanted = torch.nn.functional.one_hot(labels)[:, :3]
    assert_same_with_gradients(
        lambda logits: ops.sigmoid_focal_loss(logits, labels, 1.5, 0.3, None, "none"),
        lambda logits: py_sigmoid_focal_loss(logits, wanted, None, 1.5, 0.3, "none"),
        torch.randn(4, 3),
    )


def test_deformable_attention(ops):
    attention = ops.multi_scale_deform_attn
    shapes, starts = torch.tensor([[3, 4], [2, 2]]), torch.tensor([0, 12])
    assert_same_with_gradients(
        lambda values, *rest: attention.MultiScaleDeformableAttnFunction.apply(
            values, shapes, starts, *rest, 2
        ),
        lambda values, *rest: attention.multi_scale_deformable_attn_pytorch(values, shapes, *rest),
        torch.randn(2, 16, 2, 4),
        torch.rand(2, 5, 2, 2, 3, 2),
        torch.rand(2, 5, 2, 2, 3),
    )


def test_an_op_that_needs_compiling_is_named(ops):
    with pytest.raises(InputError, match="roi_pool_forward"):
        ops.RoIPool(2)(torch.zeros(1, 1, 4, 4), torch.tensor([[0.0, 0, 0, 3, 3]]))


def test_an_mmcv_that_has_its_extension_keeps_it(tmp_path):
    (tmp_path / "mmcv").mkdir()
    (tmp_path / "mmcv" / "__init__.py").touch()
    (tmp_path / "mmcv" / "_ext.py").write_text("nms = 'compiled'")
    script = "import uiebench_detectors.openmmlab; from mmcv._ext import nms; assert nms == 'compiled'"
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0
