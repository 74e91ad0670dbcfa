"""The trainer behind `uiebench train dti-uie`, and behind `train:` in a suite."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Literal

import torch

from uiebench.errors import InputError, abbreviated_list
from uiebench.options import Count, Device, Fraction, InputSize, Positive
from uiebench.plugins import Run, TrainSplit
from uiebench.training.batch_order import draws
from uiebench.training.torch_support import reproducible, resolve_device, seed_torch
from uiebench_enhancers.dtiuie.architecture import PRESETS, STRIDE, Architecture
from uiebench_enhancers.dtiuie.network import to_bytes, to_tensor
from uiebench_enhancers.dtiuie.stages import Batch, Recipe, Stages
from uiebench_enhancers.dtiuie.storage import save_network
from uiebench_enhancers.training.history import Losses, write_samples
from uiebench_enhancers.training.loop import count_steps, take_steps
from uiebench_enhancers.training.pairs import read_pairs

_CURVES = {
    "prior": "Stage 1: prior network",
    "pixel": "Stage 2: pixel loss",
    "tdp": "Stage 2: TDP loss",
    "task": "Stage 3: task network",
}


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
    steps = count_steps(epochs, steps, defaults.epochs, len(train) / batch_size)
    if any(side % STRIDE or side == STRIDE for side in size):
        raise InputError(
            f"dti-uie: `size` is {size[0]}x{size[1]}, but sides must be multiples of 32, from 64."
        )
    if not (frb or deb):
        raise InputError("dti-uie: `frb` and `deb` cannot both be off.")
    if merge_task_networks and not (frb and ta_ctb and tdp == "trained"):
        raise InputError("dti-uie: `merge_task_networks` needs `frb`, `ta_ctb` and `tdp: trained`.")
    if unlabelled := [record.name for record in train.records if record.mask is None]:
        raise InputError(
            "dti-uie trains its task networks on semantic or instance masks, "
            f"and there are none for {abbreviated_list(unlabelled)}."
        )
    pairs, masks = read_pairs(train, references, size, run.scratch), train.masks(size)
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
        steps=steps,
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

    def learn(step: int) -> dict[str, float]:
        images = [draw.image for draw in draws(run.seed, step, len(train), batch_size)]
        raw, reference = (to_tensor(each[images], where) for each in pairs)
        return stages.step(Batch(raw, reference, torch.from_numpy(masks[images]).to(where).long()), step)

    losses, folder = Losses(steps, _CURVES), run.weights.parent
    with reproducible(threads):
        seed_torch(run.seed)
        stages = Stages(architecture, recipe, where)
        take_steps(learn, losses, run, **stages.parts())
        network = stages.network.eval()
        write_samples(lambda image: to_bytes(network(to_tensor(image[None], where)))[0], pairs, folder)
    losses.write(folder)
    how = asdict(recipe) | {"size": size, "batch_size": batch_size, "seed": run.seed}
    save_network(stages.network, run.weights, train.hashes, training=json.dumps(how))
