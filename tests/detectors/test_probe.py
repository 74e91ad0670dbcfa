import numpy as np
import pytest

from uiebench.images import read_image
from uiebench.options import Training
from uiebench_detectors.probe.encoder import Encoder


def features(images, encoder="test_vit", dtype="float32"):
    training = Training(size=(100, 60), pretrained=False, device="cpu")
    return Encoder(training, encoder=encoder, depths=(0.25, 1.0), dtype=dtype)(images)


@pytest.mark.parametrize("encoder", ["test_vit", "test_resnet", "test_convnext"])
def test_an_images_features_depend_on_nothing_else(scenes, encoder):
    images = [read_image(record.path) for record in scenes.splits["test"][:3]]
    together, alone = features(images, encoder), features(images[1:2], encoder)
    assert together.shape[:3] == (3, 4, 6)
    np.testing.assert_allclose(together[1], alone[0], atol=5e-3)
    assert np.abs(together[0] - alone[0]).max() > 0.5


def test_bfloat16_only_rounds(scenes):
    images = [read_image(scenes.splits["test"][0].path)]
    assert 0 < np.abs(features(images, dtype="bfloat16") - features(images)).astype(float).mean() < 0.02


@pytest.mark.parametrize(
    ("task", "metric", "least"), [("semantic", "miou", 0.6), ("detection", "map50", 0.6)]
)
def test_both_heads_learn(trial, task, metric, least):
    assert trial("probe", task=task, size=128, steps=150, batch_size=8).fit().scores()[metric] > least
