"""YOLO-NAS through the shared training loop."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torchvision.ops import box_convert

from uiebench.data import Detections
from uiebench.errors import InputError
from uiebench.images import Size
from uiebench.options import NonNegative, Positive, Task, Training
from uiebench.plugins import TrainSplit
from uiebench.training.batch_order import Draw
from uiebench_detectors.objects import Targets
from uiebench_detectors.outputs import MOST_DETECTIONS, detections
from uiebench_detectors.training import TorchModel, padded
from uiebench_detectors.yolo_nas.containment import contained

with contained():
    from super_gradients.training import models
    from super_gradients.training.losses import PPYoloELoss
    from super_gradients.training.models.detection_models.pp_yolo_e import PPYoloEPostPredictionCallback

STRIDE = 32


class YoloNas(TorchModel):
    class_layers = (".cls_pred.",)
    statistics = ((0.0, 0.0, 0.0), (1.0, 1.0, 1.0))
    max_gradient_norm = 10.0

    def __init__(
        self,
        task: Task,
        classes: tuple[str, ...],
        training: Training,
        *,
        variant: Literal["s", "m", "l"] = "s",
        assigner: Literal["task-aligned", "atss"] = "task-aligned",
        learning_rate: Positive = 5e-4,
        weight_decay: NonNegative = 0.01,
    ) -> None:
        super().__init__(task, classes, training, learning_rate, weight_decay)
        if training.pretrained and training.weights is None:
            raise InputError(
                "yolo-nas: uiebench does not download Deci's pretrained weights, which have a licence of "
                "their own. Give a checkpoint as `weights`, or set `pretrained: false`."
            )
        self.variant = variant
        self.criterion = PPYoloELoss(len(classes), use_static_assigner=assigner == "atss")
        self.suppress = PPYoloEPostPredictionCallback(
            score_threshold=0.01, nms_threshold=0.7, nms_top_k=1000, max_predictions=MOST_DETECTIONS
        )

    def build(self, pretrained: bool) -> nn.Module:
        # With the stock momentum of 0.03, a short training ends with stale batch statistics.
        return models.get(f"yolo_nas_{self.variant}", {"bn_momentum": 0.1}, num_classes=len(self.classes))

    def targets(self, train: TrainSplit) -> Callable[[Sequence[Draw], torch.device], Tensor]:
        targets = Targets(train.records, self.training.size, with_masks=False)

        def rows(batch: Sequence[Draw], device: torch.device) -> Tensor:
            """One for each object: its image's place in the batch, its class, its centre and its sides."""
            drawn = [targets[draw] for draw in batch]
            stacked = [
                np.column_stack([np.full(len(each.labels), place), each.labels, each.boxes])
                for place, each in enumerate(drawn)
            ]
            table = torch.from_numpy(np.concatenate(stacked)).float()
            table[:, 2:] = box_convert(table[:, 2:], "xyxy", "cxcywh")
            return table.to(device)

        return rows

    def loss(self, network: nn.Module, images: Tensor, targets: Tensor) -> Tensor:
        return self.criterion(network(padded(images, STRIDE)), targets)[0]

    def infer(self, network: nn.Module, images: Tensor, sizes: Sequence[Size]) -> Iterator[Detections]:
        for found, size in zip(self.suppress(network(padded(images, STRIDE))), sizes, strict=True):
            yield detections(found[:, :4], found[:, 5], found[:, 4], None, self.training.size, size)
