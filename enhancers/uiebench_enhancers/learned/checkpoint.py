"""A baseline's weights in its authors' layout, from which our layers take what they need by name."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from uiebench.errors import InputError
from uiebench.options import Weights
from uiebench.training.weight_files import read_tensors
from uiebench_enhancers.learned.layers import EPSILON, Conv, InstanceNorm
from uiebench_enhancers.learned.weights import fetch_parts, fetch_weights

_NESTED_UNDER = ("net", "state_dict", "model_state_dict")


@dataclass(frozen=True)
class Checkpoint:
    """`checkpoint / "name"` is the part below a name. Tensors that nothing asks for are left alone."""

    tensors: Mapping[str, Any]
    path: Path
    method: str
    prefix: str = ""

    def __truediv__(self, name: str | int) -> Self:
        return replace(self, prefix=f"{self.prefix}{name}.")

    def tensor(self, name: str, *shape: int) -> Tensor:
        name = self.prefix + name
        tensor = self.tensors.get(name)
        if not isinstance(tensor, Tensor):
            fault = f"lacks {name}"
        elif tensor.shape != shape:
            fault = f"has the shape {tuple(tensor.shape)} for {name}, not {shape}"
        elif not tensor.isfinite().all():
            fault = f"has values that are not finite in {name}"
        else:
            return tensor.detach().to(torch.float32)
        raise InputError(f"{self.path}: these are not {self.method}'s weights. The file {fault}.")

    def conv(
        self, inputs: int, outputs: int, side: int, *, bias: bool = True, groups: int = 1, **geometry: Any
    ) -> Conv:
        weight = self.tensor("weight", outputs, inputs // groups, side, side)
        return Conv(weight, self.tensor("bias", outputs) if bias else None, groups=groups, **geometry)

    def affine(self, channels: int) -> tuple[Tensor, Tensor]:
        """A normalisation's gain and offset."""
        return self.tensor("weight", channels), self.tensor("bias", channels)

    def folded_into(self, kernel: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """The kernel and the bias of a convolution that also does this batch normalisation."""
        mean, variance = (self.tensor(f"running_{name}", len(bias)) for name in ("mean", "var"))
        gain, offset = self.affine(len(bias))
        scale = gain * (variance + EPSILON).rsqrt()
        return kernel * scale[:, None, None, None], (bias - mean) * scale + offset

    def instance_norm(self, channels: int) -> InstanceNorm:
        return InstanceNorm(*self.affine(channels))


def open_checkpoint(method: str, weights: Weights, usual: str | None = None) -> Checkpoint:
    """`usual` is the stem of the authors' file, by which it is picked from a folder or a repository."""
    return _read(method, fetch_weights(weights, usual))


def open_parts(method: str, weights: Weights, *stems: str) -> list[Checkpoint]:
    return [_read(method, path) for path in fetch_parts(weights, *stems)]


def _read(method: str, path: Path) -> Checkpoint:
    content = read_tensors(path).content
    state = next((content[key] for key in _NESTED_UNDER if isinstance(content.get(key), dict)), content)
    # DataParallel adds the prefix.
    return Checkpoint({str(name).removeprefix("module."): each for name, each in state.items()}, path, method)
