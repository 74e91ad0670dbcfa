"""The files that `uiebench plugin new` writes: an enhancer that works, and a suite that ranks it."""

import keyword
import re
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Literal, TypeAlias

from uiebench.errors import InputError
from uiebench.files import write_atomically
from uiebench.plugins import registry

Form: TypeAlias = Literal["function", "class", "package"]

_FUNCTION = '''\
import numpy as np

import uiebench


@uiebench.enhancer("$name")
def enhance(image: uiebench.Image, *, gamma: float = 0.8) -> uiebench.Image:
    """Stretches each channel, then lifts the shadows."""
    # `image` is uint8, height x width x 3, in RGB order; return the same.
    # The parameters after the * are options in a suite.
    low, high = np.percentile(image, (1, 99), axis=(0, 1))
    stretched = np.clip((image - low) / np.maximum(high - low, 1), 0, 1)
    return np.rint(255 * stretched**gamma).astype(np.uint8)
'''

_CLASS = '''\
from pathlib import Path

import torch

import uiebench
from uiebench.options import Count, Device
from uiebench.training.torch_support import resolve_device


@uiebench.enhancer("$name")
class Enhancer:
    """Mixes the colour channels with a 1x1 convolution."""

    # It is made once in each worker. The parameters after the * are options in a suite.
    def __init__(self, *, weights: Path | None = None, device: Device = "auto", batch_size: Count = 8):
        self.device, self.batch_size = resolve_device(device), batch_size
        self.network = torch.nn.Conv2d(3, 3, 1, bias=False)
        state = {"weight": torch.tensor([[1.0, 0.4, 0], [0, 0.9, 0], [0, 0, 0.9]])[..., None, None]}
        self.network.load_state_dict(torch.load(weights, "cpu", weights_only=True) if weights else state)
        self.network.to(self.device).eval()

    @torch.inference_mode()
    def batch(self, images: list[uiebench.Image]) -> list[uiebench.Image]:
        # Each image is uint8, height x width x 3, in RGB order; return the same. Their sizes may differ.
        if len({image.shape for image in images}) > 1:
            return [self.batch([image])[0] for image in images]
        pixels = torch.stack([torch.from_numpy(image) for image in images]).to(self.device)
        enhanced = self.network(pixels.permute(0, 3, 1, 2) / 255).permute(0, 2, 3, 1)
        return list((255 * enhanced.clamp(0, 1)).round().byte().cpu().numpy())
'''

_PROJECT = """\
[project]
name = "uiebench-$module"
version = "0.1.0"
dependencies = ["numpy", "uiebench"]

[project.entry-points."uiebench.plugins"]
$module = "$module"

[build-system]
requires = ["setuptools>=64"]
build-backend = "setuptools.build_meta"

[tool.setuptools]
py-modules = ["$module"]
"""

_SUITE = """\
# A first comparison, on drawn scenes. `uiebench init DATASET_DIR` writes the lines for your own data.
datasets: [synthetic]
${plugins}enhancers: ["$name", clahe]
models:
  - {use: fpn, encoder: resnet10t, pretrained: false, decoder_channels: 64, size: 64, steps: 60}
seeds: 2
"""


def module_for(name: str) -> str:
    return name.replace("-", "_")


def scaffold(name: str, form: Form, folder: Path) -> tuple[Path, Path]:
    """Writes the files, or none if one exists. Returns the plugin (a file or a project) and its suite."""
    _check_name(name)
    module = module_for(name)
    plugin, suite = folder / (name if form == "package" else f"{module}.py"), folder / f"{name}.yaml"
    if form == "package":
        texts = {plugin / f"{module}.py": _FUNCTION, plugin / "pyproject.toml": _PROJECT, suite: _SUITE}
    else:
        texts = {plugin: _CLASS if form == "class" else _FUNCTION, suite: _SUITE}
    if taken := next((path for path in texts if path.exists() or path.is_symlink()), None):
        raise InputError(f"{taken} exists already. Remove it, or choose another name or --out.")
    plugins = "" if form == "package" else f"plugins: [{plugin.name}]\n"
    for path, text in texts.items():
        write_atomically(path, Template(text).substitute(name=name, module=module, plugins=plugins).encode())
    return plugin, suite


def _check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name) or len(name) > 100:
        raise InputError(f"'{name}' will not do. Use letters, digits, - and _, as in my-enhancer.")
    if name in registry.available("enhancer"):
        raise InputError(f"There is an enhancer named '{name}' already. Choose another name.")
    found = find_spec(module := module_for(name))
    # One in the working folder is the user's own, such as the folder of an earlier package.
    is_library = found and found.origin and Path(found.origin).parent != Path.cwd()
    if is_library or keyword.iskeyword(module):
        raise InputError(f"'{module}' has a meaning in Python already. Choose another name.")
