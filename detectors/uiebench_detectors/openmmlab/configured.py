"""Any stock config, or the user's own, with our classes, data, seed and length filled in."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from functools import partial
from typing import Any

from mmengine.registry import DefaultScope
from torch import nn

from uiebench.data import Picture, Prediction
from uiebench.errors import InputError
from uiebench.images import Size
from uiebench.options import Annotated, Field, Path, Positive, Task, Training
from uiebench.plugins import Run, TrainSplit
from uiebench.training.torch_support import resolve_device
from uiebench_detectors.openmmlab.configs import (
    Node,
    Scope,
    import_custom,
    nodes,
    read_config,
    stock_config,
    type_of,
)
from uiebench_detectors.openmmlab.model import MmModel, initialised, register
from uiebench_detectors.openmmlab.pipelines import colour_changes, pipelines_of, without_loading
from uiebench_detectors.openmmlab.pretrained import (
    anchor_checkpoints,
    pretrained_names,
    pretrained_network,
    without_checkpoints,
)
from uiebench_detectors.openmmlab.recipe import Recipe, fitted_schedule, set_learning_rate
from uiebench_detectors.specs import OWN_SIZE

_NEEDED = ("model", "train_dataloader", "optim_wrapper")
_OTHER_LABELS = ("LoadPanopticAnnotations", "LoadProposals", "LoadTrackAnnotations", "LoadDepthAnnotation")


class Configured(MmModel):
    def __init__(
        self,
        task: Task,
        classes: tuple[str, ...],
        training: Training,
        *,
        # A stock name has no suffix, and no dot but a decimal point.
        config: Annotated[
            Annotated[str, Field(pattern=r"^[\w+-]([\w/+-]|\.\d)*$")] | Path,
            Field(union_mode="left_to_right"),
        ],
        learning_rate: Positive | None = None,
    ) -> None:
        super().__init__(task, classes, training)
        self.path = config if isinstance(config, Path) else stock_config(self.scope, config)
        self.config, self.learning_rate = read_config(self.path), learning_rate
        self._check()
        self._checkpoint_files = anchor_checkpoints(self.config, self.path.parent)
        import_custom(self.path, self.config)
        self._drops_class_weights = _fit_class_weights(self.config["model"], len(classes))

    @property
    def size(self) -> Size | None:
        return None if self.training.size == OWN_SIZE else self.training.size

    def check(self, picture: Picture, pretrained: bool = False) -> Prediction:
        """The checkpoints that the config names are loaded too, unless one would be downloaded."""
        all_here = len(self._checkpoint_files) == len(pretrained_names(self.config))
        return super().check(picture, self.training.pretrained and all_here)

    @staticmethod
    def inputs(*, config: Path, **_: Any) -> list[Any]:
        """For the store's key: the config with all that it inherits, and the checkpoints that it names."""
        merged = read_config(config)
        return [repr(merged), *anchor_checkpoints(merged, config.parent)]

    def _check(self) -> None:
        if self.config.get("default_scope", self.scope) not in (self.scope, None):
            raise InputError(
                f"{self.path}: this is a config for {self.config['default_scope']}, not {self.scope}."
            )
        if missing := [key for key in _NEEDED if not self.config.get(key)]:
            raise InputError(
                f"{self.path}: it has no `{missing[0]}`. Give a whole config, not a part of one."
            )
        steps = list(nodes(self.config["train_dataloader"]))
        if any(type_of(step) in _OTHER_LABELS or step.get("with_seg") for step in steps):
            raise InputError(
                f"{self.path}: it trains on labels other than boxes, instances or one mask an image."
            )
        with_masks = any(step.get("with_mask") for step in steps)
        if self.task == "instance" and not with_masks:
            raise InputError(f"{self.path}: this model predicts boxes only. Give it `task: detection`.")
        if self.task == "detection" and with_masks:
            raise InputError(f"{self.path}: this model trains on masks, so it needs the task `instance`.")

    def fit(self, train: TrainSplit, run: Run) -> None:
        if run.steps:
            self.notes += [f"{self.path.name} {remark}" for remark in self._remarks()]
        super().fit(train, run)

    def _remarks(self) -> Iterator[str]:
        if names := colour_changes([self.config["train_dataloader"], self.config.get("custom_hooks")]):
            yield f"jitters colour in training ({', '.join(names)}), which can mask what enhancement does."
        if self._drops_class_weights:
            yield "weights another dataset's classes in its loss, so it trained without class weights."
        if self.training.pretrained and self.training.weights is None and not pretrained_names(self.config):
            yield "names no pretrained weights, so it started from random ones."

    def build_for(self, classes: int, pretrained: bool) -> nn.Module:
        model = deepcopy(self.config["model"])
        _set_classes(model, classes)
        if self.size:
            _drop_own_sizes(model)
        if pretrained and pretrained_names(self.config):
            return pretrained_network(self.path, self.config | {"model": model})
        return initialised(without_checkpoints(model))

    def recipe(self, steps: int) -> Recipe:
        config = deepcopy(self.config)
        own, mixing = pipelines_of(config["train_dataloader"]["dataset"])
        tested = config.get("test_dataloader") or config.get("val_dataloader")
        if not tested:
            raise InputError(
                f"{self.path}: it has no `test_dataloader`, whose pipeline is needed to predict."
            )
        hooks = config.get("custom_hooks") or []
        for hook in hooks:
            if "switch_pipeline" in hook:
                hook["switch_pipeline"] = without_loading(hook["switch_pipeline"], self.size)
        if self.learning_rate is not None:
            set_learning_rate(config, self.learning_rate)
        schedulers, epochs = fitted_schedule(config, steps)
        return Recipe(
            self.size,
            without_loading(own, self.size),
            without_loading(pipelines_of(tested["dataset"])[0], self.size),
            self._optim_wrapper(config["optim_wrapper"]),
            schedulers,
            mix_pipeline=without_loading(mixing, self.size),
            epochs=epochs,
            hooks=hooks,
            auto_scale_lr=config.get("auto_scale_lr"),
        )

    def _optim_wrapper(self, wrapper: Node) -> Node:
        if type_of(wrapper) == "AmpOptimWrapper" and resolve_device(self.training.device).type != "cuda":
            kept = {key: value for key, value in wrapper.items() if key not in {"loss_scale", "dtype"}}
            return kept | {"type": "OptimWrapper"}
        return wrapper


def _prefetch(scope: Scope, options: Mapping[str, Any]) -> None:
    """Loading a config's checkpoints leaves them in their libraries' caches."""
    named = options["config"]
    config = read_config(path := named if isinstance(named, Path) else stock_config(scope, named))
    if options["pretrained"] and options["weights"] is None and pretrained_names(config):
        register(scope)
        anchor_checkpoints(config, path.parent)
        import_custom(path, config)
        with DefaultScope.overwrite_default_scope(scope):
            pretrained_network(path, config)


prefetch_mmdet = partial(_prefetch, "mmdet")
prefetch_mmseg = partial(_prefetch, "mmseg")


def _set_classes(model: Node, classes: int) -> None:
    for node in nodes(model, without=("backbone", "rpn_head")):
        counts = {"num_classes": classes, "num_things_classes": classes, "num_stuff_classes": 0}
        node.update({key: count for key, count in counts.items() if key in node})


def _fit_class_weights(model: Node, classes: int) -> bool:
    """Returns whether weights that were meant for another dataset's classes had to be dropped."""
    dropped = False
    for node in nodes(model):
        weights = node.get("class_weight")
        if not isinstance(weights, list | tuple):
            continue
        if len(set(weights[:-1])) == 1 and len(weights) - 1 in _declared_classes(model):
            # Mask2Former and its kin list equal weights for the classes, then one for "no object".
            node["class_weight"] = [weights[0]] * classes + [weights[-1]]
        elif len(weights) not in (classes, classes + 1):
            node["class_weight"], dropped = None, True
    return dropped


def _declared_classes(model: Node) -> set[int]:
    return {
        node[key] for node in nodes(model) for key in ("num_classes", "num_things_classes") if key in node
    }


def _drop_own_sizes(model: Node) -> None:
    """Takes out what would pad, resize or tile a batch to the config's own sizes."""
    preprocessor = model.get("data_preprocessor") or {}
    preprocessor.pop("batch_augments", None)
    if type_of(preprocessor) == "SegDataPreProcessor":
        preprocessor.update(size=None, size_divisor=32, test_cfg={"size_divisor": 32})
        model["test_cfg"] = {"mode": "whole"}
