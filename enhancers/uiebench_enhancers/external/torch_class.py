"""`torch`: a network from the user's own checkout."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor, nn

from uiebench.errors import InputError, abbreviated_list, did_you_mean
from uiebench.options import Count, Device, InputSize, Weights
from uiebench.training.weight_files import read_tensors
from uiebench_enhancers.external.checkout import Checkout
from uiebench_enhancers.learned.weights import fetch_weights, load_tensors
from uiebench_enhancers.learned.wrapper import Wrapper


class TorchClass(Wrapper):
    """Makes the network, loads its weights, and runs it as `Wrapper` does.

    Parameters
    ----------
    network
        `models/unet.py:UNet`: a class or a function below `checkout`, which is called with `arguments`.
    weights
        It has no default, so that nobody ranks random weights by mistake. None is for a network that
        loads its own.
    weights_key
        Which entry of the checkpoint to take, where several fit.
    output
        Which result to take from a network that returns several: an index or a key.
    depends
        Files and folders that it reads, beyond those that its code and `arguments` name.
    """

    def __init__(
        self,
        *,
        network: str,
        checkout: Path,
        weights: Weights | None,
        arguments: dict[str, Any] | None = None,
        weights_key: str | None = None,
        output: int | str | None = None,
        value_range: tuple[float, float] = (0, 1),
        output_range: tuple[float, float] | None = None,
        channels: Literal["rgb", "bgr"] = "rgb",
        multiple: Count = 1,
        smallest: Count = 1,
        size: InputSize | None = None,
        depends: list[Path] | None = None,
        device: Device = "auto",
    ) -> None:
        super().__init__(
            self._forward,
            value_range=value_range,
            output_range=output_range,
            channels=channels,
            multiple=multiple,
            smallest=smallest,
            size=size,
            device=device,
        )
        self._checkout, self._output = Checkout(checkout), output
        with self._seeded():
            module = make_network(self._checkout, network, arguments)
        if weights is not None:
            _load(module, fetch_weights(weights), weights_key)
        # Classes that override these do not all return themselves.
        module.eval()
        module.to(self.device)
        self._module = module

    @contextmanager
    def _seeded(self) -> Iterator[None]:
        """A network that draws noise, such as a diffusion model, draws the same for every image."""
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            torch.manual_seed(0)
            yield

    def _forward(self, images: Tensor) -> Tensor:
        with self._checkout.active(), self._seeded():
            return image_among(self._module(images), self._output)


def make_network(checkout: Checkout, network: str, arguments: Mapping[str, Any] | None) -> nn.Module:
    module = checkout.make(network, arguments or {})
    if not isinstance(module, nn.Module):
        raise InputError(f"{network} gave a {type(module).__name__}, not a torch.nn.Module.")
    return module


def image_among(results: Any, output: int | str | None) -> Tensor:
    if output is None and not isinstance(results, tuple | list | Mapping):
        return results
    if not isinstance(results, tuple | list | Mapping):
        raise InputError("The network returns one result, so remove `output`.")
    try:
        return results[output]  # type: ignore[index]
    except (LookupError, TypeError):
        choices = abbreviated_list(results if isinstance(results, Mapping) else range(len(results)), 12)
        raise InputError(f"Say which result of the network is the image, as `output`: {choices}.") from None


def _load(module: nn.Module, path: Path, key: str | None) -> None:
    wanted, content = module.state_dict(), read_tensors(path).content
    groups = {name: _as_named_in(wanted, tensors) for name, tensors in _groups(content, "")}
    if key is None:
        overlaps = {name: len(wanted.keys() & tensors.keys()) for name, tensors in groups.items()}
        best = [name for name, count in overlaps.items() if count == max(overlaps.values())]
        if not best:
            raise InputError(f"{path}: the file holds no tensors.")
        if len(best) > 1 and overlaps[best[0]]:
            raise InputError(
                f"{path} holds several sets of weights. Name one as `weights_key`: {abbreviated_list(best)}."
            )
        key = best[0]
    elif key not in groups:
        raise InputError(f"{path} has no weights under '{key}'. {did_you_mean(key, filter(None, groups))}")
    # Older versions of torch kept no count, and evaluation needs none.
    counts = {name: each for name, each in wanted.items() if name.endswith("num_batches_tracked")}
    load_tensors(module, counts | groups[key], path)


def _groups(content: Mapping[Any, Any], name: str) -> Iterator[tuple[str, dict[str, Tensor]]]:
    """The tensors at each level of a checkpoint, which may also hold an optimiser or a second network."""
    if tensors := {str(key): each for key, each in content.items() if isinstance(each, Tensor)}:
        yield name, tensors
    for key, each in content.items():
        if isinstance(each, Mapping):
            yield from _groups(each, f"{name}.{key}" if name else str(key))


def _as_named_in(wanted: Mapping[str, Tensor], tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Without the prefixes that DataParallel and torch.compile add."""
    for prefix in ("_orig_mod.", "module.", "_orig_mod."):
        if all(name.startswith(prefix) and name not in wanted for name in tensors):
            tensors = {name.removeprefix(prefix): each for name, each in tensors.items()}
    return tensors
