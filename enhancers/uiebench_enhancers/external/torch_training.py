"""The trainer behind the `torch` enhancer's `train:`."""

from collections.abc import Callable
from inspect import isclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import save
from torch import Tensor, nn

from uiebench.errors import InputError
from uiebench.files import write_atomically
from uiebench.options import Count, Device, InputSize, NonNegative, Positive
from uiebench.plugins import TRAINED_ON, Run, TrainSplit
from uiebench.training.batch_order import draws
from uiebench.training.torch_support import reproducible, resolve_device, seed_torch
from uiebench_enhancers.external.checkout import Checkout
from uiebench_enhancers.external.torch_class import image_among, make_network
from uiebench_enhancers.learned.wrapper import Wrapper
from uiebench_enhancers.training.history import Losses, write_samples
from uiebench_enhancers.training.loop import cosine_share, count_steps, take_steps
from uiebench_enhancers.training.pairs import read_pairs

_USUAL_EPOCHS = 100
_PIXEL_LOSSES = {"l1": F.l1_loss, "mse": F.mse_loss}


def fit(
    train: TrainSplit,
    run: Run,
    *,
    references: Path | None = None,
    size: InputSize = (256, 256),
    epochs: Count | None = None,
    steps: Count | None = None,
    batch_size: Count = 8,
    learning_rate: Positive = 1e-3,
    weight_decay: NonNegative = 0.01,
    loss: str = "l1",
    device: Device = "auto",
    threads: Count = 1,
    network: str,
    checkout: Path,
    arguments: dict[str, Any] | None = None,
    output: int | str | None = None,
    value_range: tuple[float, float] = (0, 1),
    output_range: tuple[float, float] | None = None,
    channels: Literal["rgb", "bgr"] = "rgb",
    multiple: Count = 1,
    smallest: Count = 1,
    depends: list[Path] | None = None,
) -> None:
    """Trains the network with AdamW and a cosine schedule, and keeps the last step's weights.

    The options from `network` on are the enhancer's own.

    Parameters
    ----------
    references
        A folder with an image for each training image. By default, the dataset's own references.
    loss
        `l1`, `mse`, or `losses.py:name`: a function or a class below `checkout`. It is called with the
        enhanced images and their references, each N x 3 x H x W, in RGB order and on 0..1.
    """
    steps = count_steps(epochs, steps, _USUAL_EPOCHS, len(train) / batch_size)
    pairs = read_pairs(train, references, size, run.scratch)
    code, where = Checkout(checkout), resolve_device(device)
    wrapper = Wrapper(
        lambda images: image_among(module(images), output),
        value_range=value_range,
        output_range=output_range,
        channels=channels,
        multiple=multiple,
        smallest=smallest,
        device=device,
    )
    black, white = wrapper.output_range

    def learn(step: int) -> dict[str, float]:
        batch = draws(run.seed, step, len(train), batch_size)
        raw, clean = (
            np.stack([each[image, :, ::-1] if mirrored else each[image] for image, mirrored in batch])
            for each in pairs
        )
        enhanced = (wrapper.forward(list(raw)) - black) / (white - black)
        wanted = torch.from_numpy(clean).to(where).permute(0, 3, 1, 2).contiguous() / 255
        value = criterion(enhanced.flip(1) if channels == "bgr" else enhanced, wanted)
        if not isinstance(value, Tensor) or value.numel() != 1 or not value.requires_grad:
            raise InputError(f"The loss {loss} must return one number, as a tensor that has a gradient.")
        optimiser.param_groups[0]["lr"] = learning_rate * cosine_share(step, steps)
        optimiser.zero_grad()
        value.backward()
        optimiser.step()
        return {"training": value.item()}

    losses, folder = Losses(steps, {"training": "Training loss"}), run.weights.parent
    with reproducible(threads):
        seed_torch(run.seed)
        module, criterion = make_network(code, network, arguments), _criterion(loss, code, where)
        module.to(where)
        module.train()
        if not (learned := [each for each in module.parameters() if each.requires_grad]):
            raise InputError(f"{network} has no parameters to train.")
        optimiser = torch.optim.AdamW(learned, learning_rate, weight_decay=weight_decay)
        with code.active():
            take_steps(learn, losses, run, network=module, optimiser=optimiser)
            module.eval()
            write_samples(wrapper, pairs, folder)
    losses.write(folder)
    # Copies, because safetensors refuses tensors that share memory.
    tensors = {name: each.to("cpu", copy=True).contiguous() for name, each in module.state_dict().items()}
    write_atomically(run.weights, save(tensors, {TRAINED_ON: ",".join(train.hashes)}))


def _criterion(loss: str, code: Checkout, device: torch.device) -> Callable[..., Any]:
    if loss in _PIXEL_LOSSES:
        return _PIXEL_LOSSES[loss]
    if ":" not in loss:
        raise InputError(f"`loss` is '{loss}'. Choose l1 or mse, or name your own as losses.py:my_loss.")
    with code.imported("loss", loss) as found:
        criterion: Any = found() if isclass(found) else found
    return criterion.to(device) if isinstance(criterion, nn.Module) else criterion
