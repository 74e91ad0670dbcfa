"""The trainer behind `uiebench train dti-uie`, and behind `train:` in a suite."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Literal

import torch

from uiebench.errors import InputError
from uiebench.options import Count, Device, Fraction, InputSize, Positive
from uiebench.plugins import Run, TrainSplit
from uiebench.training.batch_order import draws
from uiebench.training.torch_support import Checkpoint, reproducible, resolve_device, seed_torch
from uiebench_enhancers.dtiuie.architecture import PRESETS, STRIDE, Architecture
from uiebench_enhancers.dtiuie.history import Losses, write_samples
from uiebench_enhancers.dtiuie.pairs import Pairs
from uiebench_enhancers.dtiuie.stages import Recipe, Stages
from uiebench_enhancers.dtiuie.storage import save_network

_SAMPLES = 8


def fit(
    train: TrainSplit,
    run: Run,
    *,
    references: Path,
    preset: Literal["full", "small"] = "full",
    size: InputSize | None = None,
    epochs: Count | None = None,
    steps: Count | None = None,
    batch_size: Count = 4,
    learning_rate: Positive | None = None,
    pixel_loss: Literal["l1", "mse"] = "l1",
    frb: bool = True,
    deb: bool = True,
    ta_ctb: bool = True,
    tdp: Literal["trained", "frozen", "none"] = "trained",
    tdp_weight: Positive | None = None,
    warmup: Fraction = 0.1,
    mixing: Count | Literal["pixel", "none"] = 8,
    merge_task_networks: bool = False,
    task_network: Literal["vgg16", "vgg13", "resnet50", "mobilenetv3"] | None = None,
    pretrained: bool = True,
    stretch: bool = False,
    device: Device = "auto",
    threads: Count = 1,
) -> None:
    """Trains DTI-UIE to turn raw images into their references, and keeps the last step's weights.

    Beside `run.weights` it writes `losses.csv`, `losses.png` and `samples.png`.

    Parameters
    ----------
    references
        A folder with an image for each training image, at the same relative path or with the same stem.
    preset
        The paper's network, or a narrow one. It gives `size`, `epochs`, `learning_rate`, `tdp_weight` and
        `task_network` their defaults.
    epochs, steps
        How long to train. In one step each of the three stages learns from the same batch.
    frb, deb, ta_ctb
        Whether the network has each branch, and whether priors enter the FRB.
    tdp
        Whether the task network behind the task-driven perceptual loss goes on learning in stage 3, is frozen
        after learning from the references during the warm-up, or is left out along with that loss.
    warmup
        The share of the steps before the TDP loss starts.
    mixing
        Stage 3 blends enhanced and reference images over a grid with this many cells a side, pixel by pixel,
        or not at all.
    merge_task_networks
        Whether one segmenter gives both the priors and the TDP loss.
    pretrained
        Whether the task networks' encoders start from timm's ImageNet weights.
    stretch
        Whether a result that leaves 0..1 is stretched to fit, as in the authors' code, or else clipped.
    """
    defaults, where = PRESETS[preset], resolve_device(device)
    size = size or (defaults.side, defaults.side)
    if epochs is not None and steps is not None:
        raise InputError("dti-uie: give `epochs` or `steps`, not both.")
    if any(side % STRIDE or side == STRIDE for side in size):
        raise InputError(
            f"dti-uie: `size` is {size[0]}x{size[1]}, but sides must be multiples of 32, from 64."
        )
    if not (frb or deb):
        raise InputError("dti-uie: `frb` and `deb` cannot both be off.")
    if merge_task_networks and not (frb and ta_ctb and tdp == "trained"):
        raise InputError("dti-uie: `merge_task_networks` needs `frb`, `ta_ctb` and `tdp: trained`.")
    pairs = Pairs(train, references, size, run.scratch)
    architecture = Architecture(
        preset=preset,
        task_network=task_network or defaults.task_network,
        classes=len(train.classes),
        frb=frb,
        deb=deb,
        ta_ctb=ta_ctb,
        stretch=stretch,
    )
    recipe = Recipe(
        steps=steps or math.ceil((epochs or defaults.epochs) * len(train) / batch_size),
        learning_rate=learning_rate or defaults.learning_rate,
        pixel_loss=pixel_loss,
        tdp=tdp,
        tdp_weight=tdp_weight or defaults.tdp_weight,
        warmup=warmup,
        mixing=mixing,
        merge_task_networks=merge_task_networks,
        pretrained=pretrained,
        mixed_precision=where.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False),
    )
    with reproducible(threads):
        seed_torch(run.seed)
        stages = Stages(architecture, recipe, where)
        losses = _take_steps(stages, pairs, batch_size, run)
        shown = range(0, len(train), math.ceil(len(train) / _SAMPLES))
        write_samples(stages.network, pairs.batch(shown, where), run.weights.with_name("samples.png"))
    losses.write_table(run.weights.with_name("losses.csv"))
    losses.write_plot(run.weights.with_name("losses.png"))
    how = asdict(recipe) | {"size": size, "batch_size": batch_size, "seed": run.seed}
    save_network(stages.network, run.weights, train.hashes, training=json.dumps(how))


def _take_steps(stages: Stages, pairs: Pairs, batch_size: int, run: Run) -> Losses:
    steps = stages.recipe.steps
    history = Losses(steps)
    checkpoint = Checkpoint(run.scratch / "checkpoint.pt", losses=history, **stages.parts())
    for step in range(checkpoint.restore(), steps):
        seed_torch(run.seed, step)
        images = [draw.image for draw in draws(run.seed, step, len(pairs.raw), batch_size)]
        losses = stages.step(pairs.batch(images, stages.device), step)
        if broken := [name for name, loss in losses.items() if not math.isfinite(loss)]:
            raise FloatingPointError(
                f"dti-uie: the {broken[0]} loss is not finite at step {step + 1}. Lower `learning_rate`."
            )
        history.record(step, losses)
        checkpoint.save_if_due(step + 1)
        run.progress((step + 1) / steps)
    return history
