import json
import zlib
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
import torch

from uiebench.data import Record
from uiebench.images import pixel_hash, write_image
from uiebench.plugins import Run, TrainSplit
from uiebench_enhancers.dtiuie.architecture import Architecture
from uiebench_enhancers.dtiuie.network import Network
from uiebench_enhancers.dtiuie.storage import save_network


@pytest.fixture(autouse=True)
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def generated_tensor(name, shape, gain):
    """The weights that the authors' network had when it gave the arrays in dtiuie_parity.npz."""
    if name.endswith("num_batches_tracked"):
        return torch.tensor(0)
    values = np.random.RandomState(zlib.crc32(name.encode())).uniform(-1, 1, shape)
    if len(shape) > 1:
        values *= np.sqrt(gain / np.prod(shape[1:]))
    else:
        values = 1 + values / 4 if name.endswith((".weight", ".running_var")) else values / 10
    return torch.from_numpy(values.astype(np.float32))


@pytest.fixture(scope="module")
def authors_checkpoint(shared):
    """Makes a checkpoint of either layout, with every key that the authors' networks save."""
    layouts = json.loads((shared / "reference/learned/dtiuie_state_dict.json").read_text())

    @cache
    def state(layout, prefix, gain):
        tensors = {
            name: generated_tensor(f"{prefix}.{name}", shape, gain)
            for name, shape in layouts[layout]["tensors"].items()
        }
        return tensors | {alias: tensors[name] for alias, name in layouts[layout].get("aliases", {}).items()}

    def make(version):
        enhancer = state("enhancer", "model_E", 3)
        if version == "v0":
            enhancer = {name: tensor for name, tensor in enhancer.items() if name.startswith("unet.")}
            enhancer |= state("enhancer_v0_detail_branch", "model_E", 3)
        return {"model_E": enhancer, "model_SA": state("segmenter", "model_S", 6), "epoch": 100}

    return make


@pytest.fixture(scope="session")
def random_network():
    """Makes a small network that changes images, which a new one does not."""

    def make(**fields):
        torch.manual_seed(0)
        fields = {"preset": "small", "task_network": "mobilenetv3", "stretch": False} | fields
        network = Network(Architecture(**fields)).eval()
        for name, parameter in network.named_parameters():
            if name.startswith(("frb.head.5", "deb.head")):
                torch.nn.init.normal_(parameter, std=0.02)
        return network

    return make


@pytest.fixture(scope="session")
def small_weights(random_network, tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "small.safetensors"
    save_network(random_network(), path, ["aa", "bb"])
    return path


@dataclass(frozen=True)
class Disc:
    x: int
    y: int

    def read(self, size):
        rows, columns = np.indices(size[::-1])
        return (np.hypot(columns - self.x, rows - self.y) < 16).astype(np.uint8)


@pytest.fixture
def scenes(tmp_path):
    """Six blue-green scenes with a bright disc each. Their references are redder, and twice as large."""
    random, records, hashes = np.random.default_rng(0), [], []
    for index in range(6):
        disc, name = Disc(*map(int, random.integers(16, 48, 2))), f"scene.{index}"
        water = random.integers((10, 80, 100), (50, 130, 160)) + random.integers(0, 12, (64, 80, 3))
        image = (water + 60 * disc.read((80, 64))[..., None]).astype(np.uint8)
        write_image(tmp_path / "raw" / f"{name}.bmp", image)
        reference = (image * (1.6, 1, 0.8) + (30, 0, 0)).astype(np.uint8)
        write_image(tmp_path / "references" / f"{name}.png", reference.repeat(2, 0).repeat(2, 1))
        records.append(Record(f"{name}.bmp", tmp_path / "raw" / f"{name}.bmp", (80, 64), disc))
        hashes.append(pixel_hash(image))
    return TrainSplit(
        tuple(records), ("water", "disc"), tmp_path / "pixels", tmp_path / "labels", tuple(hashes)
    )


@pytest.fixture
def trained(scenes, tmp_path):
    """Trains the small preset briefly in a folder of the given name, and returns the weights' path."""
    from uiebench_enhancers.dtiuie.training import fit

    def train(name="run", split=scenes, seed=0, progress=lambda done: None, **options):
        run = Run(seed, tmp_path / name / "weights", tmp_path / f"{name}-scratch", progress=progress)
        quick = {"preset": "small", "size": (64, 64), "steps": 3, "batch_size": 2, "pretrained": False}
        fit(split, run, **{"references": tmp_path / "references", "device": "cpu"} | quick | options)
        return run.weights

    return train
