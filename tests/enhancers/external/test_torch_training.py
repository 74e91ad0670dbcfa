"""`torch` trains a user's network inside a suite."""

import shutil

import numpy as np
import pytest

import uiebench
from tests.plugins.test_documented_examples import blocks, suite_keys
from uiebench import InputError
from uiebench.data import Record
from uiebench.images import read_image, write_image
from uiebench.plugins import TRAINED_ON, Run, TrainSplit, registry
from uiebench.plugins.configuring import configure, load
from uiebench.training import torch_support
from uiebench.training.weight_files import read_tensors

NETWORK = """\
from torch import nn


class Net(nn.Module):
    def __init__(self, pair=False):
        super().__init__()
        self.mix, self.drop, self.pair = nn.Conv2d(3, 3, 1), nn.Dropout(0.01), pair

    def forward(self, x):
        assert x.shape[2] % 8 == x.shape[3] % 8 == 0
        y = self.mix(self.drop(x))
        return (x, y) if self.pair else y
"""
LOSSES = """\
from torch import nn


def red_only(enhanced, reference):
    return (enhanced - reference)[:, 0].square().mean()


class Unreduced(nn.Module):
    def forward(self, enhanced, reference):
        return enhanced - reference
"""
OWN = {"network": "net.py:Net", "multiple": 8}


def clean(image):
    """No channel is treated as another is, so a wrong order or range shows."""
    return np.dstack([image[..., 1], 255 - image[..., 0], image[..., 2] // 2])


@pytest.fixture
def trained(write, tmp_path):
    write("net.py", NETWORK)
    write("losses.py", LOSSES)
    records = []
    for index, image in enumerate(
        np.random.default_rng(1).integers(256, size=(4, 12, 20, 3), dtype=np.uint8)
    ):
        write_image(raw := tmp_path / f"raw/{index}.png", image)
        write_image(reference := tmp_path / f"clean/{index}.png", clean(image))
        records.append(Record(raw.name, raw, (20, 12), reference=reference))
    split = TrainSplit(tuple(records), (), tmp_path / "pixels", tmp_path / "labels", tuple("abcd"))

    def trained(name="run", seed=0, progress=lambda done: None, own=None, **options):
        train = {"size": (20, 12), "steps": 200, "batch_size": 2, "learning_rate": 0.05} | options
        entry = configure(registry.find("enhancer", "torch"), OWN | (own or {}) | {"train": train})
        run = Run(seed, tmp_path / name / "weights.safetensors", tmp_path / name, progress=progress)
        load(entry.spec.trainer)(split, run, **entry.train)
        return run.weights

    return trained


@pytest.mark.parametrize(
    "own",
    [
        {},
        {"channels": "bgr", "value_range": (-1, 1), "output_range": (0, 2)},
        {"arguments": {"pair": True}, "output": 1},
    ],
)
def test_it_learns_the_references_as_the_enhancer_will_run_it(trained, image, own, device):
    weights = trained(own=own, device=device)
    enhanced = uiebench.enhance(image, "torch", **OWN, **own, weights=weights)
    assert np.abs(enhanced.astype(int) - clean(image)).mean() < 2
    assert read_tensors(weights).metadata[TRAINED_ON] == "a,b,c,d"
    assert read_image(weights.with_name("samples.png")).shape == (3 * 12, 4 * 20, 3)


def test_a_loss_of_ones_own_gets_rgb(trained, image):
    own = {"channels": "bgr"}
    enhanced = uiebench.enhance(
        image, "torch", **OWN, **own, weights=trained(own=own, loss="losses.py:red_only")
    )
    red, green, blue = np.abs(enhanced.astype(int) - clean(image)).mean((0, 1))
    assert red < 5 < 20 < min(green, blue)


def test_the_seed_alone_decides_the_weights_even_after_an_interruption(trained, monkeypatch):
    whole, other = trained("whole", steps=6), trained("other", seed=1, steps=6)
    monkeypatch.setattr(torch_support, "CHECKPOINT_SECONDS", 0)

    def interrupt(done):
        if done > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained(steps=6, progress=interrupt)
    reported = []
    assert trained(steps=6, progress=reported.append).read_bytes() == whole.read_bytes() != other.read_bytes()
    assert len(reported) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "l2"}, "Choose l1 or mse"),
        ({"loss": "lost.py:loss"}, r"lost\.py does not exist\. `loss`"),
        ({"loss": "losses.py:Unreduced"}, "must return one number"),
        ({"epochs": 2}, "not both"),
        ({"own": {"weights": "net.py"}}, "`weights` or `train`"),
    ],
)
def test_mistakes_are_named(trained, options, message):
    with pytest.raises(InputError, match=message):
        trained(**options)


@pytest.mark.slow
def test_a_suite_trains_it_for_each_seed_and_again_only_when_its_inputs_change(project):
    project.write("net.py", NETWORK)
    project.write("losses.py", LOSSES)
    for file in (project.folder / "train/images").iterdir():
        write_image(project.folder / "voted" / file.name, clean(read_image(file)))
    train = {"references": "voted", "steps": 2, "size": 16, "loss": "losses.py:red_only"}

    def trainings():
        ran = project.run(enhancers=[{"use": "torch", "name": "mine", **OWN, "train": train}])
        assert not ran.study.failures
        return {job for job in ran.jobs("train") if job.startswith("reef/mine/")}

    assert trainings() == {"reef/mine/seed 0", "reef/mine/seed 1"}
    project.write("notes.txt", "Beside the network, and nothing to do with it.")
    assert not trainings()
    project.write("losses.py", LOSSES.replace("square", "abs"))
    assert len(trainings()) == 2
    project.cli("train", "mine", "--out", "kept")
    kept = {"use": "torch", **OWN, "weights": "kept/weights.safetensors"}
    swapped = project.dataset | {"train": project.dataset["test"], "test": project.dataset["train"]}
    with pytest.raises(InputError, match="was trained on 6 test images"):
        project.run(enhancers=[kept], datasets=[swapped])


@pytest.mark.slow
def test_the_documented_trainings_run(project, write):
    for title in "A torch network", "A trainer of your own":
        for text in blocks(title, "python"):
            write(text.partition("\n")[0].lstrip("# "), text)
    shutil.copytree("train/images", "raw")
    for file in (project.folder / "raw").iterdir():
        write_image(project.folder / "clean" / file.name, clean(read_image(file)))
    keys, own = suite_keys("Training a torch network"), suite_keys("A trainer of your own")
    keys["enhancers"] += own["enhancers"]
    study = project.run(**keys, plugins=own["plugins"], models=[], seeds=1).study
    assert not study.failures
    # On four images these epochs are ten steps: too few to beat raw, but each sees every image.
    (record,) = project.folder.glob(".uiebench/weights/*/losses.csv")
    losses = np.loadtxt(record, delimiter=",", skiprows=1)[:, 1]
    assert len(losses) == 10
    assert (np.diff(losses) < 0).all()
    means = np.mean([each.read() for each in study.pictures["pairs", "gains"]], (0, 1, 2))
    assert means == pytest.approx([100] * 3, abs=25)
