import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import save_file
from torch.utils.flop_counter import FlopCounterMode

import uiebench
from uiebench.errors import InputError
from uiebench.images import find_images, read_image, resize
from uiebench.plugins import registry
from uiebench.plugins.configuring import configure
from uiebench_enhancers.dtiuie.architecture import PRESETS, Architecture
from uiebench_enhancers.dtiuie.deb import DetailEnhancementBranch
from uiebench_enhancers.dtiuie.enhancer import DtiUie
from uiebench_enhancers.dtiuie.export import export_onnx
from uiebench_enhancers.dtiuie.network import Network
from uiebench_enhancers.dtiuie.storage import FORMAT_KEY, load_network, save_network
from uiebench_enhancers.dtiuie.upsampling import guided_upsample
from uiebench_enhancers.learned.layers import stretch


def noise(height, width):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


@pytest.fixture(scope="module")
def enhancer(small_weights):
    options = {"weights": small_weights, "max_side": 48, "device": "cpu"}
    return configure(registry.find("enhancer", "dti-uie"), options).function()


@settings(max_examples=12)
@given(st.integers(1, 100), st.integers(1, 100))
def test_any_size_comes_back_at_that_size(enhancer, height, width):
    image = noise(height, width)[::-1]
    image.flags.writeable = False
    enhanced = enhancer(image)
    assert (enhanced.shape, enhanced.dtype, enhanced.flags.c_contiguous) == (image.shape, np.uint8, True)
    assert np.abs(enhanced.astype(int) - image).mean() < 40


def test_the_network_sees_no_more_than_max_side(enhancer):
    seen = []
    with enhancer.network.register_forward_pre_hook(lambda _, given: seen.append(given[0].shape[2:])):
        for image in (noise(30, 48), noise(2160, 3840)):
            assert (enhancer(image) != image).mean() > 0.5
    assert seen == [(30, 48), (27, 48)]


def test_an_image_does_not_depend_on_its_batch(random_network):
    network = random_network(stretch=True)
    images = torch.stack([0.45 + torch.rand(3, 32, 32) / 10, 2 * torch.rand(3, 32, 32)])
    with torch.no_grad():
        together, alone = network(images), network(images[:1])
    torch.testing.assert_close(together[:1], alone)
    assert together[0].max() < 0.9
    assert together[1].max() > 0.999


def test_the_stretch_takes_every_channel_of_an_image_that_leaves_the_range():
    inside = torch.tensor([[0.2, 0.4, 0.6], [0.0, 0.5, 1.0], [0.1, 0.2, 0.3]]).view(1, 3, 1, 3)
    outside = inside * 1.01
    assert torch.equal(stretch(inside), inside)
    torch.testing.assert_close(stretch(outside), torch.tensor([0, 0.5, 1]).expand(1, 3, 1, 3))


def test_merging_the_stem_changes_neither_output_nor_gradients():
    torch.manual_seed(0)
    deb, images = DetailEnhancementBranch(32).double(), torch.rand(2, 3, 5, 7).double()
    torch.nn.init.normal_(deb.head.weight)
    features = stem = deb.stem(images)
    for block in deb.blocks:
        features = block(features)
    merged, plain = (
        [output, *torch.autograd.grad(output.square().sum(), list(deb.parameters()))]
        for output in (deb(images), deb.head(features + stem))
    )
    torch.testing.assert_close(merged, plain)


def test_guided_upsampling_keeps_the_detail_that_interpolation_loses(shared):
    image = resize(read_image(find_images(shared / "data/suim/TEST/images")[0]), (640, 480))
    reduced = resize(image, (160, 120)) / np.float32(255)

    def graded(values):
        return (values ** np.float32([0.6, 1.4, 1.8]) * np.float32([1, 0.9, 0.5])).astype(np.float32)

    wanted = 255 * graded(image / 255)
    guided = guided_upsample(image, reduced, graded(reduced))
    change_only = image + 255 * cv2.resize(graded(reduced) - reduced, (640, 480))
    assert np.abs(guided - wanted).mean() < 0.6 * np.abs(change_only - wanted).mean()
    assert np.array_equal(guided_upsample(image, reduced, reduced), image)


def test_the_small_preset_takes_a_thirtieth_of_the_arithmetic():
    operations = {}
    for name, preset in PRESETS.items():
        with torch.device("meta"):
            network = Network(Architecture(preset=name, task_network=preset.task_network)).eval()
        with FlopCounterMode(display=False) as counter:
            network(torch.zeros(1, 3, 256, 256, device="meta"))
        operations[name] = counter.get_total_flops()
    assert operations["full"] > 30 * operations["small"] > 0


def test_without_weights_it_says_how_to_get_them():
    with pytest.raises(InputError, match=r"uiebench train dti-uie.*github\.com/oucailab/DTIUIE"):
        uiebench.enhance(noise(8, 8), "dti-uie")


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({}, "neither the authors' checkpoint"),
        ({FORMAT_KEY: "2"}, "in format 2"),
        ({FORMAT_KEY: "1", "architecture": '{"frb": false, "deb": false}'}, "cannot both be off"),
        ({FORMAT_KEY: "1", "architecture": '{"frb": false}'}, r"lacks deb\."),
    ],
)
def test_other_weights_are_refused(tmp_path, metadata, message):
    save_file({"weight": torch.ones(1)}, tmp_path / "other", metadata)
    with pytest.raises(InputError, match=f"other: .*{message}"):
        DtiUie(weights=tmp_path / "other")


def test_our_weights_have_no_second_prior_network(small_weights):
    with pytest.raises(InputError, match="priors_from"):
        DtiUie(weights=small_weights, priors_from="model_S")


@pytest.mark.slow
@pytest.mark.needs("onnxruntime", "onnxscript")
@pytest.mark.parametrize("fields", [{"stretch": True}, {"preset": "full", "task_network": "vgg16"}])
def test_onnx_gives_the_same_image(random_network, tmp_path, fields):
    import onnxruntime

    save_network(random_network(**fields), tmp_path / "weights", [])
    export_onnx(tmp_path / "weights", tmp_path / "out" / "dti-uie.onnx", (70, 60))
    image = torch.rand(1, 3, 60, 70)
    session = onnxruntime.InferenceSession(tmp_path / "out" / "dti-uie.onnx")
    (enhanced,) = session.run(["enhanced"], {"image": image.numpy()})
    np.testing.assert_allclose(enhanced, load_network(tmp_path / "weights")(image), atol=1e-4)
    assert np.abs(enhanced - image.numpy()).max() > 0.01
    assert len(list((tmp_path / "out").iterdir())) == 1
