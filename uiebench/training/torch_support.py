"""What every torch training needs: a device, randomness that can be replayed, and checkpoints."""

import pickle
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from uiebench.errors import InputError
from uiebench.files import atomic
from uiebench.options import Device

CHECKPOINT_SECONDS = 60.0


def has_kernels(gpu: int) -> bool:
    """A build of torch calls a card available even if it has no code for its generation."""
    try:
        torch.ones(1, device=f"cuda:{gpu}").add(1).item()
    except RuntimeError as error:
        return "no kernel image" not in str(error)  # A card that is only full or busy is still usable.
    return True


def resolve_device(device: Device) -> torch.device:
    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() and has_kernels(0) else "cpu")
    if not torch.get_device_module(device).is_available():
        raise InputError(f"`device` is {device}, but torch finds no such device on this machine.")
    return torch.device(device)


def seed_torch(seed: int, step: int | None = None) -> None:
    """Seeds torch for one step, or without `step` for the initial weights.

    Seeding every step keeps arms in lockstep even where the pixels decide how many random numbers a
    step draws, and leaves a checkpoint no generator state to save.
    """
    stream = np.random.SeedSequence(seed, spawn_key=() if step is None else (step,))
    # With no accelerator, torch would queue its seeding with a stack trace: a tenth of a small step.
    generators = torch if torch.accelerator.is_available() else torch.default_generator
    generators.manual_seed(int(stream.generate_state(1)[0]))


@contextmanager
def reproducible(threads: int) -> Iterator[None]:
    """Sets what decides torch's rounding, whatever ran before in this process."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True):
            yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def exact_inference(*, tf32: bool = False) -> Iterator[None]:
    """On a GPU, torch would round a convolution's inputs to 10 bits, and so change an enhancer's pixels.

    `tf32` lets it.
    """
    with (
        torch.inference_mode(),
        torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True, allow_tf32=tf32),
    ):
        yield


class Stateful(Protocol):
    def state_dict(self) -> Any: ...

    def load_state_dict(self, state: Any, /) -> Any: ...


class Checkpoint:
    """The state of a training's parts, such as its network and optimiser, kept in one file."""

    def __init__(self, path: Path, **parts: Stateful) -> None:
        self.path, self.parts = path, parts
        self._saved_at = time.monotonic()

    def restore(self) -> int:
        """Loads the parts and returns the steps already taken: 0 if the file is absent or damaged."""
        try:
            # torch.load does not check the archive's checksums.
            with zipfile.ZipFile(self.path) as archive:
                if archive.testzip() is not None:
                    return 0
            saved = torch.load(self.path, map_location="cpu", weights_only=True)
        except (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, pickle.UnpicklingError):
            return 0
        for name, part in self.parts.items():
            part.load_state_dict(saved["parts"][name])
        return saved["done"]

    def save_if_due(self, done: int) -> None:
        if time.monotonic() - self._saved_at < CHECKPOINT_SECONDS:
            return
        parts = {name: part.state_dict() for name, part in self.parts.items()}
        with atomic(self.path) as partial, partial.open("wb") as file:
            torch.save({"done": done, "parts": parts}, file)
        self._saved_at = time.monotonic()
