"""Encoders from timm: their names, their input statistics and their published weights."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import timm
import torch

from uiebench.errors import InputError, did_you_mean

Network = TypeVar("Network")
Statistics = tuple[tuple[float, ...], tuple[float, ...]]
"""The mean and standard deviation of each RGB channel, on a scale of 0 to 1."""
WITHOUT_PRETRAINED = "Give `weights`, or set `pretrained: false` to start from random ones."

# It would warn, in every worker, that an encoder has no use for the classifier's weights.
logging.getLogger("timm.models._builder").setLevel(logging.ERROR)


def timm_name(encoder: str) -> str:
    """Checks a name such as `resnet18` or `resnet18.a1_in1k`, and drops the `tu-` that smp users write."""
    name = encoder.removeprefix("tu-")
    architecture, _, tag = name.partition(".")
    if not timm.is_model(architecture):
        hint = did_you_mean(architecture, timm.list_models(), otherwise="")
        raise InputError(f"timm has no encoder '{architecture}'. {hint}")
    published = timm.list_pretrained(f"{architecture}.*") if tag else []
    if tag and name not in published:
        raise InputError(f"timm has no weights '{name}'. {did_you_mean(name, published)}")
    return name


def input_statistics(name: str) -> Statistics:
    config = timm.get_pretrained_cfg(name)
    if config is None:
        return timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD
    return config.mean, config.std


def build_on(name: str, make: Callable[[bool], Network], pretrained: bool) -> Network:
    """Calls `make(pretrained)`, and tells an encoder that does not fit from weights that cannot be had."""
    try:
        return make(pretrained)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
        if not pretrained:
            raise InputError(f"This model cannot be built on the encoder '{name}' ({cause}).") from error
        build_on(name, make, pretrained=False)
        raise InputError(
            f"Cannot get the pretrained weights of '{name}' ({cause}). {WITHOUT_PRETRAINED}"
        ) from error


def prefetch(options: Mapping[str, Any]) -> None:
    """For `uiebench download`."""
    if options["pretrained"] and options["weights"] is None:
        name = timm_name(options["encoder"])
        build_on(name, lambda pretrained: timm.create_model(name, pretrained), pretrained=True)


def prefetch_frozen(options: Mapping[str, Any]) -> None:
    """Trained weights do not hold a frozen encoder."""
    prefetch({**options, "weights": None})


def feature_maps(encoder: str, strides: Sequence[int], pretrained: bool) -> Any:
    """A timm encoder that returns one N x C x H x W map for each stride."""
    with torch.device("meta"):
        outline: Any = timm.create_model(encoder, features_only=True)
    offered = outline.feature_info.reduction()
    if not set(strides) <= set(offered):
        raise ValueError(f"it needs feature maps at strides {list(strides)}, and these are at {offered}")
    last_at = {stride: index for index, stride in enumerate(offered)}
    body = timm.create_model(
        encoder, pretrained=pretrained, features_only=True, out_indices=[last_at[each] for each in strides]
    )
    if getattr(body, "output_fmt", None) == "NHWC":
        body.register_forward_hook(lambda _, __, maps: [each.permute(0, 3, 1, 2) for each in maps])
    return body
