"""The model: it finds an image's features, and leaves the rest to its task's head."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from uiebench.data import Features, Picture, Prediction, open_features
from uiebench.images import Size, read_image
from uiebench.options import Annotated, Count, Dtype, Field, Fraction, NonNegative, Positive, Task, Training
from uiebench.plugins import TrainSplit
from uiebench.training.batch_order import Draw
from uiebench.training.processor import settled_dtype
from uiebench.training.torch_support import resolve_device
from uiebench_detectors.encoders import timm_name
from uiebench_detectors.probe.detection import DetectionHead
from uiebench_detectors.probe.encoder import Encoder, layout_of
from uiebench_detectors.probe.semantic import SemanticHead
from uiebench_detectors.training import TorchModel

_HEADS = {"semantic": SemanticHead, "detection": DetectionHead}


class Probe(TorchModel):
    class_layers = ("class_scores.",)

    def __init__(
        self,
        task: Task,
        classes: tuple[str, ...],
        training: Training,
        *,
        encoder: str = "vit_small_patch14_dinov2.lvd142m",
        depths: Annotated[tuple[Fraction, ...], Field(min_length=1)] = (0.25, 1.0),
        dtype: Dtype = "auto",
        channels: Count = 64,
        learning_rate: Positive = 0.01,
        weight_decay: NonNegative = 1.0,
    ) -> None:
        super().__init__(task, classes, training, learning_rate, weight_decay)
        self.encoder, self.depths, self.channels = timm_name(encoder), depths, channels
        self.dtype = settled_dtype(dtype, resolve_device(training.device).type)
        self.layout = layout_of(self.encoder, depths, training.size)

    def build(self, pretrained: bool) -> nn.Module:
        self._head: Any = _HEADS[self.task](self.layout, len(self.classes), self.channels)
        return self._head

    def training_inputs(self, train: TrainSplit) -> Callable[[Sequence[Draw], torch.device], Any]:
        features = self._features(train.features, [record.path for record in train.records])
        return lambda batch, device: [features[draw.image] for draw in batch]

    def targets(self, train: TrainSplit) -> Callable[[Sequence[Draw], torch.device], Any]:
        labels = self._head.targets(train)
        return lambda batch, device: labels(batch)

    def loss(self, network: Any, images: Any, targets: Any) -> Tensor:
        return network.loss(images, targets)

    def seen(self, pictures: Sequence[Picture], device: torch.device) -> Any:
        stored = [picture.features for picture in pictures if picture.features]
        return self._features(stored, [picture.path for picture in pictures])

    def infer(self, network: Any, images: Any, sizes: Sequence[Size]) -> Iterable[Prediction]:
        return network.infer(images, sizes, self.most_objects)

    def _features(self, stored: Sequence[Features], files: Sequence[Path]) -> list[NDArray[np.float16]]:
        """Outside a study nothing is stored."""
        return open_features(stored) if stored else [self._encoder([read_image(file)])[0] for file in files]

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.training, encoder=self.encoder, depths=self.depths, dtype=self.dtype)
