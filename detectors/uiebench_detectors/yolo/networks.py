"""Ultralytics' networks, built from a layout: the dict that its YAML files and checkpoints hold.

A checkpoint is a pickle of live objects. None of them is revived: the network is built afresh from the
layout, which may name only known layers, and then gets the tensors.
"""

import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, TypeAlias
from unittest.mock import patch

from torch import Tensor, nn

from uiebench.downloads import fetch
from uiebench.errors import InputError, did_you_mean
from uiebench.spec import Download
from uiebench.training.weight_files import read_tensors
from uiebench_detectors.weights import Weights, weights_in
from uiebench_detectors.yolo.library import GITHUB_ASSETS_NAMES, ROOT, YAML, modules, tasks

Layout: TypeAlias = dict[str, Any]

_RELEASE = "https://github.com/ultralytics/assets/releases/download/v8.4.0"
_BOX_HEADS, _MASK_HEADS = ("Detect", "v10Detect"), ("Segment", "Segment26")
_RENAMED = {"Silence": "Identity"}
_USE_ONNX = "Export it with the code that trained it, and give that file to `use: onnx`."


def stock_layout(name: str) -> Layout:
    """By a name such as `yolo11n` or `yolov8s-seg`, whose letter picks one of a file's scales."""
    files = {path.stem: path for path in (ROOT / "cfg" / "models").glob("*/yolo*.yaml")}
    family, scale, rest = re.findall(r"(\D*\d*)([nsmlx]?)(.*)", name.removesuffix("u"))[0]
    if path := files.get(family + scale + rest) or files.get(family + rest):
        layout = YAML.load(path) | {"scale": scale}
        is_scaled = scale in layout["scales"] if len(layout.get("scales", ())) > 1 else True
        if is_scaled and _head(layout) in _BOX_HEADS + _MASK_HEADS:
            return layout
    named = (each.removesuffix(".pt") for each in GITHUB_ASSETS_NAMES)
    known = [each for each in named if re.fullmatch(r"yolov?\d+[a-z]u?(-seg)?", each)]
    raise InputError(
        f"Ultralytics has no detector or instance segmenter '{name}'. {did_you_mean(name, known)}"
    )


def published(model: str) -> Download:
    """The weights that Ultralytics trained on COCO. Its package lists no hashes for them."""
    for name in (f"{model}.pt", f"{model}u.pt"):
        if name in GITHUB_ASSETS_NAMES:
            return Download(f"ultralytics/{name}", f"{_RELEASE}/{name}", "", "AGPL-3.0")
    raise InputError(f"Ultralytics publishes no weights for {model}. Set `pretrained: false`.")


def prefetch(options: Mapping[str, Any]) -> None:
    if options["model"] and options["pretrained"]:
        fetch(published(options["model"]))


def has_masks(layout: Layout) -> bool:
    return _head(layout) in _MASK_HEADS


def _head(layout: Layout) -> str:
    return layout["head"][-1][2]


def network_of(layout: Layout, classes: int) -> Any:
    layout = deepcopy(layout) | {"nc": classes}
    for _, _, layer, arguments in layout["backbone"] + layout["head"]:
        if layer not in (*modules.__all__, *_RENAMED) and not layer.startswith(("nn.", "torchvision.ops.")):
            raise InputError(f"This YOLO has a layer, {layer}, that is not Ultralytics'. {_USE_ONNX}")
        if layer == "TorchVision":
            arguments[2:3] = [None]  # The weights that it would download.
    kind = tasks.SegmentationModel if has_masks(layout) else tasks.DetectionModel
    # Without this, the layout's `activation` is run as Python.
    with patch.object(tasks, "SAFE_LOAD", True):
        try:
            return kind(layout, verbose=False)
        except Exception as error:
            raise InputError(f"Ultralytics cannot build this YOLO ({error}). {_USE_ONNX}") from error


def read_yolo(path: Path) -> Weights:
    """One of Ultralytics' checkpoints, or weights that uiebench trained."""
    saved = read_tensors(path)
    pickled = saved.content.get("ema") or saved.content.get("model")
    if not getattr(pickled, "pickled_name", "").startswith("ultralytics."):
        if saved.metadata and "layout" in (ours := weights_in(path, saved)).settings:
            return ours
        raise InputError(f"{path}: the `ultralytics` package, version 8, did not write this checkpoint.")
    about = vars(pickled)
    layout, names = about.get("yaml"), about.get("names")
    if not (isinstance(layout, dict) and names and _head(layout) in _BOX_HEADS + _MASK_HEADS):
        raise InputError(f"{path}: it is not a YOLO that finds upright boxes or instance masks.")
    classes = tuple(str(names[index]) for index in range(len(names)))
    parts = dict(_parts(pickled))
    _check_same_layers(path, parts, network_of(layout, len(classes)))
    tensors = {
        f"{place}.{name}": tensor
        for place, part in parts.items()
        for name, tensor in (vars(part)["_parameters"] | vars(part)["_buffers"]).items()
        if isinstance(tensor, Tensor)
    }
    sides = (saved.content.get("train_args") or {}).get("imgsz", 640)
    size = (sides, sides) if isinstance(sides, int) else (sides[-1], sides[0])
    return Weights(path, tensors, classes, {"layout": layout, "size": size}, foreign=True)


def _parts(pickled: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, part in vars(pickled)["_modules"].items():
        if part is not None:
            yield prefix + name, part
            yield from _parts(part, f"{prefix}{name}.")


def _check_same_layers(path: Path, parts: dict[str, Any], network: nn.Module) -> None:
    """The tensors alone would not show another activation, or a layer that has none."""
    built = {place: type(part).__name__ for place, part in network.named_modules(remove_duplicate=False)}
    for place, part in parts.items():
        kind = part.pickled_name.rpartition(".")[2]
        if _RENAMED.get(kind, kind) != built.get(place):
            raise InputError(
                f"{path}: its layer {place} is a {kind}, unlike in this Ultralytics. {_USE_ONNX}"
            )
