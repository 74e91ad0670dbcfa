"""Reading a file of weights without running any code that it holds."""

import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError, safe_open

from uiebench.errors import InputError

# Training scripts often save a score beside the weights, as a NumPy number. NumPy 1 pickles it by this name.
_NUMPY_SCALAR = np.float64().__reduce__()[0]
NUMBERS: list[Any] = [
    _NUMPY_SCALAR,
    (_NUMPY_SCALAR, "numpy.core.multiarray.scalar"),
    np.dtype,
    *(type(np.dtype(kind)) for kind in ("float32", "float64", "int32", "int64")),
]


class Saved(NamedTuple):
    """What a weights file holds."""

    content: dict[str, Any]
    """Tensors by name. A torch checkpoint may nest them."""
    metadata: dict[str, str]
    """Empty unless the file is safetensors."""


def read_tensors(path: Path, beside: Sequence[Any] = NUMBERS) -> Saved:
    """A safetensors file or a torch checkpoint of plain values, whatever its name, on the CPU.

    `beside` lists what else a checkpoint may hold, as torch's `safe_globals` takes it.
    """
    try:
        with path.open("rb") as file:
            # Safetensors opens with the length of its JSON header, then that header.
            if file.read(9)[8:] == b"{":
                with safe_open(path, "pt") as tensors:
                    return Saved(
                        {name: tensors.get_tensor(name) for name in tensors.offset_keys()},
                        tensors.metadata() or {},
                    )
            file.seek(0)
            with torch.serialization.safe_globals(list(beside)):
                content = torch.load(file, map_location="cpu", weights_only=True)
    except OSError as error:
        raise InputError(f"{path}: cannot read the weights ({error.strerror or error}).") from None
    except (SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError, LookupError, ValueError):
        raise InputError(
            f"{path}: the file is damaged, is not weights, or holds pickled code, which is never run. "
            "Save the network's state dict alone, with torch.save or safetensors."
        ) from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: the file holds a {type(content).__name__}, not named weights.")
    return Saved(content, {})
