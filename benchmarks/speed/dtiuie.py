"""DTI-UIE's inference and training step at 256x256 beside the authors' code, on one thread or on a GPU.

Weights are random, since their values do not change the cost. Each side has its usual precision.
"""

import contextlib
import io
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import MagicMock, patch

import numpy as np
import torch
from figures import Figure, Inputs
from timing import in_new_process, now, peak_megabytes, seconds_each
from torch.utils.flop_counter import FlopCounterMode

from uiebench.images import Image
from uiebench.training.torch_support import exact_inference, reproducible, resolve_device
from uiebench_enhancers.dtiuie.architecture import PRESETS, Architecture
from uiebench_enhancers.dtiuie.enhancer import DtiUie
from uiebench_enhancers.dtiuie.network import Network
from uiebench_enhancers.dtiuie.stages import Batch, Recipe, Stages
from uiebench_enhancers.dtiuie.storage import save_network

SIZE = (256, 256)
CLASSES = 8
DEVICE = resolve_device("auto")
ON_GPU = DEVICE.type == "cuda"
BATCH_SIZE, STEPS = (4, 6) if ON_GPU else (1, 1)


def measured(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """A function's result, and the peak memory in GB of a new process that ran it, or of its GPU."""
    return in_new_process(_with_peak, function, *arguments)


def _with_peak(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    result = function(*arguments)
    return result, torch.cuda.max_memory_allocated() / 1e9 if ON_GPU else peak_megabytes() / 1000


def tensor(images: list[Image]) -> Any:
    return (torch.from_numpy(np.stack(images)).to(DEVICE).permute(0, 3, 1, 2) / 255).contiguous()


def time_inference(enhance: Callable[[Any], Any], images: list[Image], tf32: bool) -> tuple[float, Any]:
    """Seconds an image, and the output for the first at full precision, which also warms up."""
    first, *others = (tensor([image]) for image in images)
    with exact_inference():
        output = enhance(first).cpu().numpy()
    with exact_inference(tf32=tf32):
        return seconds_each(enhance, others), output


def peer_inference(peer: Path, images: list[Image], checkpoint: Path) -> tuple[float, Any]:
    sys.path.insert(0, str(peer))
    with warnings.catch_warnings(action="ignore"):
        from models.enhancement.model_dtiuie import DTIUIE
        from models.segmentation.vgg_unet import VGG16Unet

        enhancer, prior = DTIUIE().eval().to(DEVICE), VGG16Unet(3, CLASSES).eval().to(DEVICE)
    torch.save({"model_E": enhancer.state_dict(), "model_SA": prior.state_dict()}, checkpoint)
    return time_inference(
        lambda image: enhancer(image, prior(image, return_feats=True)[1]), images, tf32=True
    )


def our_inference(images: list[Image], weights: Path) -> tuple[float, Any]:
    enhancer = DtiUie(weights=weights)
    return time_inference(enhancer.network, images, enhancer.tf32)


def architecture(preset: str) -> Any:
    return Architecture(preset=preset, task_network=PRESETS[preset].task_network, classes=CLASSES)


def write_weights(preset: str, path: Path) -> float:
    """Returns the billions of multiply-adds in one image by plain convolution, prior network included."""

    network = Network(architecture(preset)).eval()
    save_network(network, path, [])
    with FlopCounterMode(display=False) as counter:
        network.to("meta")(torch.zeros(1, 3, *SIZE, device="meta"))
    return counter.get_total_flops() / 2e9


def timed_batches(images: list[Image], steps: int, marks: list[float]) -> Iterator[Any]:
    """Raw, reference and mask for a warm-up and then `steps` steps, with the time marked between them."""
    raw = tensor([images[index % len(images)] for index in range(BATCH_SIZE)])
    for _ in range(steps + 1):
        yield raw, raw.sqrt(), (raw[:, 1] * (CLASSES - 1)).long()
        marks.append(now())


def step_seconds(marks: list[float]) -> float:
    return median(after - before for before, after in pairwise(marks))


def our_training(images: list[Image], preset: str, steps: int) -> float:
    recipe = Recipe(steps + 1, 1e-4, warmup=0, pretrained=False, mixed_precision=ON_GPU)
    stages, marks = Stages(architecture(preset), recipe, DEVICE), []
    for step, (raw, reference, mask) in enumerate(timed_batches(images, steps, marks)):
        raw, reference = (each.contiguous(memory_format=torch.channels_last) for each in (raw, reference))
        with reproducible(threads=1):
            stages.step(Batch(raw, reference, mask), step)
    return step_seconds(marks)


class FinishedError(Exception):
    """Leaves the authors' loop before it validates."""


def peer_training(peer: Path, images: list[Image]) -> float:
    """Runs their own training function, with the TDP loss on, and with our batches in place of its loader."""
    marks: list[float] = []

    def batches() -> Iterator[dict[str, Any]]:
        for raw, reference, mask in timed_batches(images, STEPS, marks):
            yield {"image": raw, "image_gt": reference, "image_mask": mask}
        raise FinishedError

    loader = MagicMock()
    loader.__iter__.side_effect = batches
    sys.path.insert(0, str(peer))
    sys.modules.update(tensorboardX=MagicMock(), dataloader_seg=MagicMock(), uie_eval=MagicMock())
    sys.argv = ["train", "--gpus", str(int(ON_GPU)), "--batch_size", str(BATCH_SIZE), "--warmup_epochs", "0"]
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
        contextlib.suppress(FinishedError),
        patch("torch.utils.data.DataLoader", return_value=loader),
    ):
        import underwater_train
        from models.segmentation import vgg_unet

        random_vgg = partial(vgg_unet.vgg16_bn, weights=None)
        with patch.object(vgg_unet, "vgg16_bn", lambda pretrained: random_vgg()):
            underwater_train.train_model(underwater_train.get_args())
    return step_seconds(marks)


def enhance_4k(inputs: Inputs, weights: Path) -> float:
    return seconds_each(DtiUie(weights=weights), inputs.photographs(3 if ON_GPU else 1, (3840, 2160)))


def inference(images: list[Image], peer: Path | None, folder: Path) -> Iterator[Figure]:
    if peer:
        (theirs, expected), peak = measured(peer_inference, peer, images, folder / "authors.pth")
        yield Figure("inference, the authors' code", 1000 * theirs, "ms", f"{peak:.1f} GB")
    (ours, output), peak = measured(our_inference, images, folder / ("authors.pth" if peer else "full"))
    yield Figure("inference, full", 1000 * ours, "ms", f"{peak:.1f} GB")
    if peer:
        remark = f"outputs differ by {np.abs(output - expected).max():.0e}"
        yield Figure("DTI-UIE's inference, against its authors", theirs / ours, "x", remark, at_least=2.5)
    (small, _), peak = measured(our_inference, images * 4, folder / "small")
    yield Figure("inference, small", 1000 * small, "ms", f"{peak:.1f} GB")


def training(images: list[Image], peer: Path | None) -> Iterator[Figure]:
    ours, peak = measured(our_training, images, "full", STEPS)
    yield Figure("training step, full", 1000 * ours, "ms", f"{peak:.1f} GB")
    if peer:
        theirs, peak = measured(peer_training, peer, images)
        yield Figure("training step, the authors' code", 1000 * theirs, "ms", f"{peak:.1f} GB")
        yield Figure("DTI-UIE's training, against its authors", theirs / ours, "x", at_least=2)
    small, peak = measured(our_training, images, "small", 4 * STEPS)
    yield Figure("training step, small", 1000 * small, "ms", f"{peak:.1f} GB")


def figures(inputs: Inputs) -> Iterator[Figure]:
    images, peer = inputs.photographs(12 if ON_GPU else 3, SIZE), inputs.peer("DTIUIE")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        full, small = (write_weights(preset, folder / preset) for preset in ("full", "small"))
        remark = f"{small:.1f} G against {full:.0f} G"
        yield Figure("small DTI-UIE, fewer multiply-adds", full / small, "x", remark, at_least=30)
        yield from inference(images, peer, folder)
        yield from training(images, peer)
        seconds, peak = measured(enhance_4k, inputs, folder / "full")
        yield Figure("DTI-UIE at 3840x2160", peak, "GB", f"{seconds:.1f} s", at_most=4)
