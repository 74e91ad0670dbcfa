import csv
import json
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

import uiebench
from uiebench.errors import InputError
from uiebench.images import read_image, resize, write_image
from uiebench.plugins import TRAINED_ON
from uiebench.training import torch_support
from uiebench.training.weight_files import read_tensors
from uiebench_enhancers.dtiuie.architecture import Architecture
from uiebench_enhancers.dtiuie.enhancer import DtiUie
from uiebench_enhancers.dtiuie.task_network import TaskNetwork
from uiebench_enhancers.learned.weights import fetch_weights
from uiebench_enhancers.training.pairs import find_references


def same_tensors(first, second):
    first, second = read_tensors(first).content, read_tensors(second).content
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


def losses_of(weights):
    with weights.with_name("losses.csv").open() as file:
        return list(csv.DictReader(file))


def test_training_approaches_the_references_and_leaves_its_record(trained, scenes, tmp_path, device):
    weights = trained(steps=16, device=device)
    raw = read_image(scenes.records[0].path)
    reference = resize(read_image(tmp_path / "references/scene.0.png"), (80, 64)).astype(int)
    enhanced = DtiUie(weights=weights, device=device)(raw)
    assert np.abs(enhanced - reference).mean() < 0.5 * np.abs(raw - reference).mean()
    assert read_tensors(weights).metadata[TRAINED_ON] == ",".join(scenes.hashes)
    assert [bool(row["tdp"]) for row in losses_of(weights)] == [False] * 2 + [True] * 14
    assert read_image(weights.with_name("samples.png")).shape == (3 * 64, 6 * 64, 3)
    assert read_image(weights.with_name("losses.png")).std() > 0


def test_an_interrupted_training_ends_with_identical_weights(trained, monkeypatch, device):
    trained = partial(trained, device=device)
    whole = trained("whole")
    monkeypatch.setattr(torch_support, "CHECKPOINT_SECONDS", 0)

    def interrupt(done):
        if done > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained("resumed", progress=interrupt)
    torch.manual_seed(99)
    reported = []
    resumed = trained("resumed", progress=reported.append)
    assert reported == [1]
    assert same_tensors(whole, resumed)
    assert losses_of(whole) == losses_of(resumed)


@pytest.mark.slow
def test_the_seed_decides_the_weights(trained):
    assert not same_tensors(trained("first", steps=1), trained("second", seed=1, steps=1))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "parts", "losses"),
    [
        ({"frb": False}, "deb", "pixel tdp task"),
        ({"deb": False}, "frb prior", "prior pixel tdp task"),
        ({"ta_ctb": False}, "frb deb", "pixel tdp task"),
        ({"frb": False, "tdp": "none"}, "deb", "pixel"),
        ({"tdp": "frozen"}, "frb deb prior", "prior pixel tdp"),
        ({"merge_task_networks": True, "mixing": "pixel"}, "frb deb prior", "prior pixel tdp task"),
        ({"task_network": "vgg13", "stretch": True}, "frb deb prior", "prior pixel tdp task"),
        ({"task_network": "resnet50", "size": (96, 64)}, "frb deb prior", "prior pixel tdp task"),
        ({"preset": "full"}, "frb deb prior", "prior pixel tdp task"),
    ],
)
def test_every_ablation_trains_and_enhances(trained, scenes, options, parts, losses):
    weights, raw = trained(steps=2, **options), read_image(scenes.records[0].path)
    assert {name.partition(".")[0] for name in read_tensors(weights).content} == set(parts.split())
    assert [name for name, loss in losses_of(weights)[-1].items() if loss] == ["step", *losses.split()]
    assert (DtiUie(weights=weights)(raw) != raw).any()


@pytest.mark.slow
def test_a_pretrained_encoder_starts_from_the_published_weights():
    network = TaskNetwork(Architecture(preset="small", task_network="resnet50"), pretrained=True)
    published = read_tensors(fetch_weights("hf:timm/resnet50.a1_in1k/model.safetensors")).content
    assert torch.equal(network.encoder.backbone.conv1.weight, published["conv1.weight"])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["vgg13", "vgg16"])
def test_vgg_takes_timms_weights(monkeypatch, name):
    import timm

    published = timm.create_model(f"{name}_bn.tv_in1k").eval()
    monkeypatch.setattr(timm, "create_model", lambda *_, **__: published)
    encoder, image = (
        TaskNetwork(Architecture(task_network=name), True).encoder.eval(),
        torch.rand(1, 3, 32, 32),
    )
    torch.testing.assert_close(encoder(image)[-1], published.forward_features(image))


@pytest.mark.slow
def test_a_suite_trains_it_and_scores_its_output(scenes, tmp_path):
    for split, records in {"train": scenes.records[:4], "test": scenes.records[4:]}.items():
        for record in records:
            write_image(tmp_path / split / "images" / record.name, read_image(record.path))
            write_image((tmp_path / split / "masks" / record.name).with_suffix(".png"), record.read_mask())
    splits = {split: {"images": f"{split}/images", "masks": f"{split}/masks"} for split in ("train", "test")}
    train = {"references": "references", "preset": "small", "size": 64, "epochs": 2, "pretrained": False}
    suite = {
        "datasets": [{"use": "masks", "classes": list(scenes.classes), "duplicates": "keep", **splits}],
        "enhancers": [{"use": "dti-uie", "train": train}],
        "metrics": ["entropy"],
        "seeds": 1,
        "executor": {"use": "local", "workers": 1},
    }
    (tmp_path / "suite.yaml").write_text(json.dumps(suite))
    results = uiebench.run(tmp_path / "suite.yaml", out=tmp_path / "out")
    entropy = results.quality.groupby("enhancer")["entropy"].mean()
    assert not results.failures
    assert entropy["dti-uie"] != entropy["raw"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epochs": 1}, "not both"),
        ({"size": (100, 64)}, "100x64.*multiples of 32"),
        ({"size": (32, 32)}, "from 64"),
        ({"frb": False, "deb": False}, "cannot both be off"),
        ({"merge_task_networks": True, "tdp": "none"}, "merge_task_networks"),
    ],
)
def test_options_that_conflict_are_refused(trained, options, message):
    with pytest.raises(InputError, match=message):
        trained(**options)


def test_masks_and_references_are_checked_before_training(trained, scenes, tmp_path):
    unlabelled = replace(scenes, records=(replace(scenes.records[0], mask=None), *scenes.records[1:]))
    with pytest.raises(InputError, match=r"masks.*scene\.0\.bmp"):
        trained(split=unlabelled)
    for index in (1, 4):
        (tmp_path / f"references/scene.{index}.png").unlink()
    with pytest.raises(InputError, match=r"2 of 6 training images: scene\.1\.bmp, scene\.4\.bmp"):
        trained()
    shutil.rmtree(tmp_path / "references")
    with pytest.raises(InputError, match="must be a folder"):
        trained()


def test_a_loss_that_is_not_finite_leaves_no_weights(trained, tmp_path):
    with pytest.raises(FloatingPointError, match="pixel loss is not finite at step 2"):
        trained(frb=False, tdp="none", learning_rate=1e36)
    assert not (tmp_path / "run/weights").exists()


def test_references_are_found_by_path_and_then_by_a_unique_stem(tmp_path):
    for name in ("a/1.png", "b/1.PNG", "deep/x.y.png", "a/2.png", "b/2.png", "c/3.png", "4.png", "4.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = find_references(["b/1.jpg", "a/1.jpg", "x.y.jpg"], tmp_path)
    assert found == [tmp_path / name for name in ("b/1.PNG", "a/1.png", "deep/x.y.png")]
    with pytest.raises(InputError, match=r"1 of 2 training images: d/3\.jpg"):
        find_references(["c/3.jpg", "d/3.jpg"], tmp_path)
    for ambiguous in ("2.jpg", "4.bmp"):
        with pytest.raises(InputError, match="more than one file"):
            find_references([ambiguous], tmp_path)
