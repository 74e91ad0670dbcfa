"""One training step: the three stages of section IV-F, in turn, on one batch."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uiebench.data import IGNORE
from uiebench.training.convolution import accelerate
from uiebench.training.torch_support import Stateful
from uiebench_enhancers.dtiuie.architecture import PRESETS, Architecture
from uiebench_enhancers.dtiuie.network import Network
from uiebench_enhancers.dtiuie.task_network import TaskNetwork
from uiebench_enhancers.training.loop import cosine_share

Mixing: TypeAlias = int | Literal["pixel", "none"]

_PIXEL_LOSSES = {"l1": F.l1_loss, "mse": F.mse_loss}
_LARGEST_GRADIENT = 1.0


class Batch(NamedTuple):
    raw: Tensor
    reference: Tensor
    mask: Tensor


@dataclass(frozen=True)
class Recipe:
    """How to train; `training.fit` describes each field."""

    steps: int
    learning_rate: float
    pixel_loss: Literal["l1", "mse"] = "l1"
    tdp: Literal["trained", "frozen", "none"] = "trained"
    tdp_weight: float = 1.0
    warmup: float = 0.1
    mixing: Mixing = 8
    merge_task_networks: bool = False
    pretrained: bool = True
    mixed_precision: bool = False


class Stages:
    """The networks and their optimisers."""

    def __init__(self, architecture: Architecture, recipe: Recipe, device: torch.device) -> None:
        self.recipe, self.device = recipe, device
        self.network = accelerate(Network(architecture, recipe.pretrained)).to(device)
        self.task: TaskNetwork | None = None
        if recipe.merge_task_networks:
            self.task = self.network.prior
        elif recipe.tdp != "none":
            self.task = accelerate(TaskNetwork(architecture, recipe.pretrained)).to(device)
        branches = self.network.branch_parameters()
        self.enhancer_optimiser = torch.optim.AdamW(
            branches, recipe.learning_rate, weight_decay=0.01, fused=True
        )
        segmenters = nn.ModuleList(each for each in (self.network.prior, self.task) if each is not None)
        # One serves both segmenters, since it passes over parameters that have no gradient.
        self.segmenter_optimiser = torch.optim.SGD(
            [{"params": segmenters.parameters()}],
            PRESETS[architecture.preset].task_learning_rate,
            momentum=0.9,
            weight_decay=1e-4,
            fused=True,
        )

    def parts(self) -> dict[str, Stateful]:
        """Everything that a checkpoint must hold."""
        parts: dict[str, Stateful] = {
            "network": self.network,
            "enhancer_optimiser": self.enhancer_optimiser,
            "segmenter_optimiser": self.segmenter_optimiser,
        }
        return parts if self.task is None else parts | {"task": self.task}

    def step(self, batch: Batch, step: int) -> dict[str, float]:
        """The losses of the stages that ran: `prior`, `pixel`, `tdp` and `task`."""
        share = cosine_share(step, self.recipe.steps)
        for optimiser in (self.enhancer_optimiser, self.segmenter_optimiser):
            optimiser.param_groups[0]["lr"] = share * optimiser.defaults["lr"]
        warming_up = step < self.recipe.warmup * self.recipe.steps
        losses = {}
        self.network.train()
        if self.network.prior is not None:
            losses["prior"] = self._train_segmenter(self.network.prior, [batch.raw], batch.mask)
        enhanced, enhancer_losses = self._train_enhancer(batch, None if warming_up else self.task)
        if self.task is not None and self.recipe.tdp == "trained":
            versions = [enhanced, batch.reference]
            if self.recipe.mixing != "none":
                versions.append(mix(enhanced, batch.reference, self.recipe.mixing))
            losses["task"] = self._train_segmenter(self.task, versions, batch.mask)
        elif self.task is not None and warming_up:
            losses["task"] = self._train_segmenter(self.task, [batch.reference], batch.mask)
        return {name: loss.item() for name, loss in (losses | enhancer_losses).items()}

    def _train_segmenter(self, segmenter: TaskNetwork, versions: list[Tensor], mask: Tensor) -> Tensor:
        """Stages 1 and 3 (equations 11 and 14): the sum of each version's cross-entropy, in one pass."""
        with self._autocast():
            logits, masks = segmenter(torch.cat(versions)), mask.repeat(len(versions), 1, 1)
            total = F.cross_entropy(logits, masks, ignore_index=IGNORE, reduction="sum")
        # Not cross_entropy's own mean, which is NaN when every pixel is ignored.
        loss = total / (mask != IGNORE).sum().clamp(min=1)
        loss.backward()
        _update(self.segmenter_optimiser)
        return loss

    def _train_enhancer(self, batch: Batch, judge: TaskNetwork | None) -> tuple[Tensor, dict[str, Tensor]]:
        """Stage 2 (equations 12 and 13). Stage 3 reuses its enhanced images."""
        with _frozen(self.network.prior), _frozen(judge):
            with self._autocast():
                unclipped = self.network.unclipped(batch.raw)
                enhanced = unclipped.clamp(0, 1)
                losses = {"pixel": _PIXEL_LOSSES[self.recipe.pixel_loss](unclipped, batch.reference)}
                if judge is not None:
                    losses["tdp"] = F.l1_loss(judge.perceived(enhanced), judge.perceived(batch.reference))
            (losses["pixel"] + self.recipe.tdp_weight * losses.get("tdp", 0)).backward()
        # A task network's stale batch statistics can raise the TDP loss ten-thousandfold for a few steps.
        nn.utils.clip_grad_norm_(self.network.branch_parameters(), _LARGEST_GRADIENT)
        _update(self.enhancer_optimiser)
        return enhanced.detach(), losses

    def _autocast(self) -> torch.autocast:
        # bfloat16 has float32's range, so gradients need no scaling.
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.recipe.mixed_precision)


def _update(optimiser: torch.optim.Optimizer) -> None:
    optimiser.step()
    optimiser.zero_grad()


@contextmanager
def _frozen(network: nn.Module | None) -> Iterator[None]:
    """Neither its weights' gradients nor its batch statistics are computed."""
    if network is not None:
        network.eval().requires_grad_(False)
    yield
    if network is not None:
        network.train().requires_grad_(True)


def mix(enhanced: Tensor, reference: Tensor, cells: int | Literal["pixel"]) -> Tensor:
    """A blend with its own random proportion in each cell of a grid, or in each pixel."""
    size = enhanced.shape[2:]
    # Drawn on the CPU, so that every device mixes alike.
    shares = torch.randn(len(enhanced), 1, *(size if cells == "pixel" else (cells, cells))).sigmoid()
    shares = F.interpolate(shares.to(enhanced.device), size, mode="nearest")
    return reference + shares * (enhanced - reference)
