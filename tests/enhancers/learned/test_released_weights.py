"""The baselines whose released weights could be had, against what their authors' networks gave."""

import shutil

import huggingface_hub
import numpy as np
import pytest
import torch

import uiebench
from uiebench.errors import InputError
from uiebench.images import read_image
from uiebench.plugins import registry
from uiebench.plugins.configuring import configure


@pytest.fixture
def released(shared):
    return shared / "reference/learned"


@pytest.mark.parametrize(
    ("name", "file", "suffix"),
    [("usuir", "", "_uiebd"), ("usuir", "RUIE_final.pth", "_ruie"), ("tfuie", "", ""), ("mobileie", "", "")],
)
def test_outputs_match_the_authors(released, name, file, suffix, either_way, device):
    folder = released / name
    options = {"weights": folder / file, "device": device}
    enhancer = configure(registry.find("enhancer", name), options).function()
    for number in 1, 2:
        image = read_image(folder / f"input_{number}.png")
        expected = np.load(folder / f"raw{suffix}.npz")[f"output_{number}"]
        assert np.abs(enhancer.unrounded([image])[0] - expected).max() < 1e-4
    # They cut the fraction off, and we round it.
    change = enhancer(image).astype(int) - read_image(folder / f"output{suffix}_{number}.png")
    assert set(np.unique(change)) == {0, 1}


def test_tfuie_takes_its_two_files_from_a_repository(released, monkeypatch):
    names = ["README.md", "nets/latest_net_E_A.pth", "nets/latest_net_G_A.pth", "nets/latest_net_G_B.pth"]
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda repository: names)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda _, name: released / "tfuie" / name[5:])
    image = read_image(released / "tfuie/input_1.png")[:32, :32]
    from_folder = uiebench.enhance(image, "tfuie", weights=released / "tfuie")
    assert np.array_equal(uiebench.enhance(image, "tfuie", weights="hf:me/tfuie"), from_folder)


def test_tfuie_refuses_one_of_its_files(released, tmp_path):
    half = shutil.copy(released / "tfuie/latest_net_E_A.pth", tmp_path)
    for weights in half, tmp_path, "hf:me/tfuie/latest_net_E_A.pth":
        with pytest.raises(InputError, match=r"holds latest_net_E_A\.pth and latest_net_G_B\.pth"):
            uiebench.enhance(np.zeros((8, 8, 3), np.uint8), "tfuie", weights=weights)


@pytest.mark.parametrize(
    ("tensor", "message"),
    [
        (None, "lacks tail.bias"),
        (torch.ones(4), r"the shape \(4,\) for tail.bias, not \(3,\)"),
        (torch.full((3,), torch.inf), "not finite in tail.bias"),
    ],
)
def test_wrong_weights_are_named(released, tmp_path, tensor, message):
    state = torch.load(released / "mobileie/uieb_best_slim.pkl", "cpu", weights_only=True)
    torch.save(state | {"tail.bias": tensor}, tmp_path / "wrong.pth")
    with pytest.raises(InputError, match=rf"wrong\.pth: these are not mobileie's weights.*{message}"):
        uiebench.enhance(np.zeros((8, 8, 3), np.uint8), "mobileie", weights=tmp_path / "wrong.pth")
