"""The checkpoints that a config names to start from."""

import os
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from mmengine.runner import load_checkpoint

from uiebench.errors import InputError, abbreviated_list
from uiebench_detectors.encoders import WITHOUT_PRETRAINED
from uiebench_detectors.openmmlab.configs import Node, nodes, type_of
from uiebench_detectors.openmmlab.model import initialised

_BESIDE_THE_WEIGHTS = (
    "mmengine.logging.history_buffer.HistoryBuffer",
    "builtins.getattr",
    "numpy.ndarray",
    "numpy.dtype",
    *(f"numpy.{core}.multiarray.{name}" for core in ("core", "_core") for name in ("_reconstruct", "scalar")),
)


class _Ignored:
    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, _: object) -> None:
        pass


LOGS = [(_Ignored, name) for name in _BESIDE_THE_WEIGHTS]
"""mmengine pickles its training log with the weights. Given these, torch does not build those objects."""


def _places(config: Node) -> Iterator[tuple[Node, str]]:
    """Each dict and key that names a checkpoint. One for the whole model makes the others needless."""
    if config.get("load_from"):
        yield config, "load_from"
        return
    for node in nodes(config.get("model")):
        if type_of(node) == "Pretrained":
            yield node, "checkpoint"
        elif node.get("pretrained") and isinstance(node["pretrained"], str):
            yield node, "pretrained"


def anchor_checkpoints(config: Node, folder: Path) -> list[Path]:
    """Takes the names that are files as relative to `folder`, and returns them."""
    files = []
    for node, key in _places(config):
        if "://" not in node[key]:
            files.append(folder / Path(node[key]).expanduser())
            node[key] = str(files[-1])
    return files


def without_checkpoints(model: Node) -> Node:
    model = deepcopy(model)
    for node in nodes(model):
        if node.get("pretrained"):
            node["pretrained"] = False if node["pretrained"] is True else None
        if any(type_of(each) == "Pretrained" for each in nodes(node.get("init_cfg"))):
            node["init_cfg"] = None
    return model


def pretrained_names(config: Node) -> list[str]:
    """Its checkpoints, and the timm models whose published weights it asks for."""
    from_timm = [
        node.get("model_name", "") for node in nodes(config["model"]) if node.get("pretrained") is True
    ]
    return [node[key] for node, key in _places(config)] + from_timm


def pretrained_network(path: Path, config: Node) -> Any:
    named = pretrained_names(config)
    try:
        network, twin = _started(config), _started(config)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        initialised(without_checkpoints(config["model"]))  # A fault of the model's own is raised as that.
        cause = f"{type(error).__name__}: {' '.join(str(error).split()):.300}"
        raise InputError(
            f"{path}: cannot get the pretrained weights {abbreviated_list(named)} ({cause}). "
            f"{WITHOUT_PRETRAINED}"
        ) from error
    # mmengine only logs a checkpoint that fits nothing. What was loaded is what two networks agree on.
    pairs = zip(network.parameters(), twin.parameters(), strict=True)
    if not any(own.ndim == 4 and own.std() > 0 and torch.equal(own, other) for own, other in pairs):
        raise InputError(
            f"{path}: the weights in {abbreviated_list(named)} fit no layer of this model. "
            f"{WITHOUT_PRETRAINED}"
        )
    return network


def _started(config: Node) -> Any:
    # mmengine would fall back on unpickling anything.
    with (
        patch.dict(os.environ, TORCH_FORCE_WEIGHTS_ONLY_LOAD="1"),
        torch.serialization.safe_globals(list(LOGS)),
    ):
        if not config.get("load_from"):
            return initialised(config["model"])
        network = initialised(without_checkpoints(config["model"]))
        load_checkpoint(network, config["load_from"], map_location="cpu")
        return network
