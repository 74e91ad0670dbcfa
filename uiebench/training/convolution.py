"""Convolution that is up to three times faster on a CPU, forwards and backwards, and torch's own elsewhere.

Results differ from torch's by rounding alone: about 1e-5 of a layer's largest value.
"""

from itertools import product
from typing import Any, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from uiebench.training import winograd

Network = TypeVar("Network", bound=nn.Module)
_SPARSE_SHARE = 0.1


def accelerate(network: Network) -> Network:
    """The same network and weights, in channels-last order, with fast 3x3 convolutions and linear layers."""
    for layer in network.modules():
        if type(layer) is nn.Conv2d and _is_plain_3x3(layer):
            layer.__class__ = _FastConv3x3
        elif type(layer) is nn.Linear:
            layer.__class__ = _FastLinear
    return network.to(memory_format=torch.channels_last)


def conv3x3(images: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.conv2d` with a padding of 1."""
    if _is_eager_cpu_float(images) and winograd.pays(images, weight, trainable=True):
        return _Winograd.apply(images.permute(0, 2, 3, 1), weight, bias).permute(0, 3, 1, 2)
    return F.conv2d(images, weight, bias, padding=1)


def _is_eager_cpu_float(values: Tensor) -> bool:
    recording = torch.compiler.is_compiling() or torch.jit.is_tracing()
    full_precision = values.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return values.is_cpu and full_precision and not recording


def _is_plain_3x3(layer: nn.Conv2d) -> bool:
    geometry = layer.kernel_size, layer.stride, layer.padding, layer.dilation, layer.groups
    return geometry == ((3, 3), (1, 1), (1, 1), (1, 1), 1) and layer.padding_mode == "zeros"


class _FastConv3x3(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        return conv3x3(input, self.weight, self.bias)


class _FastLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        if not _is_eager_cpu_float(input):
            return super().forward(input)
        rows = _Product.apply(input.reshape(-1, self.in_features), self.weight, self.bias)
        return rows.view(*input.shape[:-1], self.out_features)


class _Winograd(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, images: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        # A frozen layer need not keep its input.
        context.save_for_backward(images if context.needs_input_grad[1] else None, weight)
        return winograd.convolve(images, weight, bias)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        images, weight = context.saved_tensors
        for_images, for_weight, for_bias = context.needs_input_grad
        if for_weight and _is_sparse(gradient):
            return _sparse_gradients(images, weight, gradient, for_bias)
        return (
            winograd.convolve(gradient, weight.flip(2, 3).transpose(0, 1)) if for_images else None,
            winograd.weight_gradient(images, gradient) if for_weight else None,
            gradient.sum((0, 1, 2)) if for_bias else None,
        )


def _is_sparse(gradient: Tensor) -> bool:
    """As under a region proposal network, whose loss sees a few hundred pixels. Judged on a sample."""
    return bool(gradient[:, ::5, ::5].any(3).float().mean() < _SPARSE_SHARE)


def _sparse_gradients(
    images: Tensor, weight: Tensor, gradient: Tensor, for_bias: bool
) -> tuple[Tensor, Tensor, Tensor | None]:
    """From the pixels that have a gradient, and their neighbours."""
    batch, rows, columns = gradient.abs().amax(3).nonzero(as_tuple=True)
    errors, padded = gradient[batch, rows, columns], F.pad(images, (0, 0, 1, 1, 1, 1))
    for_padded, for_weight = torch.zeros_like(padded), torch.empty_like(weight)
    for y, x in product(range(3), repeat=2):
        neighbours = batch, rows + y, columns + x
        for_weight[:, :, y, x] = errors.T @ padded[neighbours]
        for_padded[neighbours] += errors @ weight[:, :, y, x]
    return for_padded[:, 1:-1, 1:-1], for_weight, errors.sum(0) if for_bias else None


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(rows, weight)
        return winograd.product(rows, weight, bias)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        rows, weight = context.saved_tensors
        for_rows, for_weight, for_bias = context.needs_input_grad
        return (
            winograd.product(gradient, weight.T) if for_rows else None,
            gradient.T @ rows if for_weight else None,
            gradient.sum(0) if for_bias else None,
        )
