import numpy as np
import pytest
import torch

import uiebench
from uiebench.errors import InputError
from uiebench.plugins.calling import Enhancer
from uiebench.plugins.configuring import configure
from uiebench_enhancers.learned.specs import SPECS

each_baseline = pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.name)


@each_baseline
def test_without_weights_it_says_where_to_get_them(spec, tmp_path, monkeypatch):
    monkeypatch.setenv("UIEBENCH_DOWNLOADS", str(tmp_path))
    message = (
        r"not downloaded yet.*https://.*save it as" if spec.downloads else r"needs `weights`\. .*https://"
    )
    with pytest.raises(InputError, match=message):
        uiebench.enhance(np.zeros((8, 8, 3), np.uint8), spec.name)


@each_baseline
def test_awkward_images_keep_their_size_and_ignore_their_batch(spec, seeded_weights, device):
    enhancer = Enhancer(configure(spec, {"weights": seeded_weights(spec.name), "device": device}))
    random = np.random.default_rng(0)
    images = [random.integers(0, 256, (*size, 3), np.uint8) for size in [(37, 23), (1, 1), (2, 51), (51, 1)]]
    images += [np.full((20, 20, 3), level, np.uint8) for level in (0, 255)]
    outputs = enhancer(images)
    assert [each.shape for each in outputs] == [each.shape for each in images]
    assert np.array_equal(enhancer(images[:1])[0], outputs[0])


@pytest.mark.parametrize(
    "spec", [spec for spec in SPECS if spec.name != "semi-uir"], ids=lambda spec: spec.name
)
def test_every_weight_moves_with_the_network(spec, seeded_weights, monkeypatch):
    """The meta device stands in for a GPU. It holds no values, which Semi-UIR's illumination map needs."""
    for module in "autoenh", "water_net":
        monkeypatch.setattr(f"uiebench_enhancers.learned.{module}.from_bytes", lambda function, image: image)
    network = configure(spec, {"weights": seeded_weights(spec.name)}).function().network.to("meta")
    image = torch.empty(1, 3, 128, 160, device="meta", memory_format=torch.channels_last)
    assert network(image).shape == image.shape
    kept = [each for module in network.modules() for each in vars(module).values() if torch.is_tensor(each)]
    assert not kept


def test_another_methods_weights_are_refused(seeded_weights):
    with pytest.raises(InputError, match=r"uieb_best_slim\.pth: these are not tacl's weights"):
        uiebench.enhance(np.zeros((8, 8, 3), np.uint8), "tacl", weights=seeded_weights("mobileie"))
