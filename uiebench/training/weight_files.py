"""Reading a file of weights without running any code that it holds."""

import io
import pickle
from _compat_pickle import IMPORT_MAPPING, NAME_MAPPING
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, NamedTuple

import torch
from safetensors import SafetensorError, safe_open

from uiebench.errors import InputError


class Saved(NamedTuple):
    """What a weights file holds."""

    content: dict[str, Any]
    """Tensors by name. A torch checkpoint may nest them."""
    metadata: dict[str, str]
    """Empty unless the file is safetensors."""


class StandIn:
    """Takes the place of a class or function that a checkpoint names, which is neither imported nor run."""

    pickled_name: ClassVar[str]
    """Such as `argparse.Namespace`."""
    container: ClassVar[type | None] = None
    """For a class of dicts or lists, such as a config's: the plain kind that is made instead."""

    def __new__(cls, *_: object, **__: object) -> Any:
        return cls.container() if cls.container else super().__new__(cls)

    def __setstate__(self, state: object) -> None:
        if isinstance(state, dict):
            vars(self).update(state)


class _Survey(pickle.Unpickler):
    """Reads a pickle with stand-ins for everything, torch's own tensors too, to learn what it names."""

    def __init__(self, file: BinaryIO, found: dict[str, type[StandIn]]) -> None:
        super().__init__(file, encoding="latin1")
        self.found = found

    def persistent_load(self, _: object) -> None:
        return None

    def find_class(self, module: str, name: str) -> type:
        # torch writes Python 2's names, and looks up Python 3's.
        pickled_name = ".".join(NAME_MAPPING.get((module, name), (IMPORT_MAPPING.get(module, module), name)))
        stand_in = self.found.setdefault(pickled_name, type(name, (StandIn,), {"pickled_name": pickled_name}))

        class Watched(StandIn):
            def __setitem__(self, *_: object) -> None:
                stand_in.container = OrderedDict

            def append(self, _: object) -> None:
                stand_in.container = list

        return Watched


def _stand_ins(file: BinaryIO) -> dict[str, type[StandIn]]:
    found: dict[str, type[StandIn]] = {}
    is_zip = file.read(4) == b"PK\x03\x04"
    file.seek(0)
    pickles = io.BytesIO(torch.PyTorchFileReader(file).get_record("data.pkl")) if is_zip else file
    for _ in range(1 if is_zip else 4):  # The older format has three small pickles before its content.
        _Survey(pickles, found).load()
    file.seek(0)
    return found


def read_tensors(path: Path) -> Saved:
    """A safetensors file or a torch checkpoint, whatever its name, on the CPU.

    An object other than a tensor or a plain value, such as the training's options, comes as a `StandIn`.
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
            # torch's own list comes first, so tensors are built as ever.
            inert: list[Any] = [(each, name) for name, each in _stand_ins(file).items()]
            with torch.serialization.safe_globals(inert):
                content = torch.load(file, map_location="cpu", weights_only=True)
    except OSError as error:
        raise InputError(f"{path}: cannot read the weights ({error.strerror or error}).") from None
    except (
        SafetensorError,
        pickle.UnpicklingError,
        RuntimeError,
        EOFError,
        LookupError,
        ValueError,
        TypeError,
        AttributeError,
        OverflowError,
        MemoryError,
    ):
        raise InputError(
            f"{path}: the file is damaged, is not weights, or holds pickled code, which is never run. "
            "Save the network's state dict alone, with torch.save or safetensors."
        ) from None
    if isinstance(content, StandIn):
        raise InputError(
            f"{path}: the file holds a whole {content.pickled_name} as pickled code, which is never run. "
            "Save the network's state dict alone, with torch.save or safetensors."
        )
    if not isinstance(content, dict):
        raise InputError(f"{path}: the file holds a {type(content).__name__}, not named weights.")
    return Saved(content, {})
