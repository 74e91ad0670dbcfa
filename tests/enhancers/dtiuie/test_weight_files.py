from pathlib import Path

import huggingface_hub
import pytest
import torch
from safetensors.torch import save_file
from torch import nn

from uiebench.errors import InputError
from uiebench.training.weight_files import read_tensors
from uiebench_enhancers.learned.weights import fetch_weights, load_tensors


def test_every_format_is_read_whatever_its_name(tmp_path):
    tensors = {"weight": torch.arange(3.0)}
    save_file(tensors, tmp_path / "a.pth", {"note": "kept"})
    torch.save(tensors, tmp_path / "b.safetensors")
    torch.save(tensors, tmp_path / "c", _use_new_zipfile_serialization=False)
    for name, metadata in [("a.pth", {"note": "kept"}), ("b.safetensors", {}), ("c", {})]:
        saved = read_tensors(tmp_path / name)
        assert (saved.content["weight"].tolist(), saved.metadata) == ([0, 1, 2], metadata)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_pickled_code_is_never_run(tmp_path):
    torch.save({"weight": Touches(tmp_path / "ran")}, tmp_path / "code.pth")
    with pytest.raises(InputError, match=r"code\.pth.*pickled code"):
        read_tensors(tmp_path / "code.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("save", [save_file, torch.save])
@pytest.mark.parametrize("kept", [0, 5, 40, -20])
def test_a_file_that_was_cut_short_is_named(tmp_path, save, kept):
    save({"weight": torch.ones(99)}, path := tmp_path / "cut")
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match="cut: "):
        read_tensors(path)


def test_other_things_are_named(tmp_path):
    (tmp_path / "page").write_text("<!DOCTYPE html><title>Sign in</title>")
    torch.save([1], tmp_path / "list")
    for path in (tmp_path / "page", tmp_path / "list", tmp_path / "absent", tmp_path):
        with pytest.raises(InputError, match=f"{path.name}: "):
            read_tensors(path)


@pytest.mark.parametrize(
    ("tensors", "message"),
    [
        ({}, "lacks weight"),
        ({"weight": torch.ones(1, 2), "other": torch.ones(1)}, "unknown tensors: other"),
        ({"weight": torch.ones(2, 1)}, "wrong shape for weight"),
        ({"weight": torch.full((1, 2), torch.nan)}, "not finite in weight"),
    ],
)
def test_tensors_must_fit_the_network(tensors, message):
    with pytest.raises(InputError, match=message):
        load_tensors(nn.Linear(2, 1, bias=False), tensors, Path("file"))


def test_half_precision_weights_are_widened():
    network = nn.Linear(2, 1, bias=False, device="meta")
    load_tensors(network, {"weight": torch.ones(1, 2).half()}, Path("file"))
    assert network(torch.ones(2)).item() == 2


def test_hub_ids_name_a_repository_and_a_file(monkeypatch, tmp_path):
    monkeypatch.setenv("UIEBENCH_DOWNLOADS", str(tmp_path))
    listed = {"me/one": ["README.md", "net.bin", "net.safetensors"], "me/two": ["a.pth", "b.pth"]}
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda repository: listed[repository])
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda repository, name: f"{repository}@{name}")
    assert fetch_weights("hf:me/one") == Path("me/one@net.safetensors")
    assert fetch_weights("hf:me/two/old/b.pth") == Path("me/two@old/b.pth")
    assert fetch_weights(Path("hf:local")) == Path("hf:local")
    for wrong, message in [
        ("hf:me/two", "a.pth, b.pth"),
        ("hf:me", "hf:owner/"),
        ("hf:me/no", "cannot download"),
    ]:
        with pytest.raises(InputError, match=message):
            fetch_weights(wrong)


@pytest.mark.slow
def test_a_real_download():
    path = fetch_weights("hf:timm/resnet18.a1_in1k/model.safetensors")
    assert read_tensors(path).content["conv1.weight"].shape == (64, 3, 7, 7)
