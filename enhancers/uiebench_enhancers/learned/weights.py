"""Finding a network's weights, on disk or on the Hugging Face Hub, and giving them to it."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from torch import Tensor, nn

from uiebench.downloads import cause_of
from uiebench.errors import InputError, abbreviated_list
from uiebench.files import is_debris
from uiebench.options import Weights

SUFFIXES = (".safetensors", ".pth", ".pt", ".pkl", ".ckpt", ".bin")


class _ChoiceError(InputError):
    """A folder or a repository holds no weights file, or several."""


def fetch_weights(weights: Weights, usual: str | None = None) -> Path:
    """The local file. `hf:owner/repository[/file]` is downloaded once, into the Hub's usual cache.

    Where a folder or a repository holds several, it is the one whose stem is `usual`.
    """
    if not _is_on_hub(weights):
        path = Path(weights)
        if not path.is_dir():
            return path
        files = (each for each in sorted(path.rglob("*")) if each.is_file() and not is_debris(each.name))
        return path / _only_weights([each.relative_to(path).as_posix() for each in files], weights, usual)
    import huggingface_hub as hub

    from uiebench.downloads.hub import files_in

    parts = str(weights).removeprefix("hf:").split("/", 2)
    if len(parts) < 2 or not all(parts):
        raise InputError(
            f"{weights}: write a Hugging Face id as hf:owner/repository or hf:owner/repository/file."
        )
    repository = "/".join(parts[:2])
    try:
        name = parts[2] if len(parts) == 3 else _only_weights(files_in(repository, usual), weights, usual)
        return Path(hub.hf_hub_download(repository, name))
    except InputError:
        raise
    except Exception as error:  # The Hub's client lets its HTTP library's own errors through.
        raise InputError(f"{weights}: cannot download the weights ({cause_of(error)}).") from None


def fetch_parts(weights: Weights, *stems: str) -> list[Path]:
    """The files of a network that is saved in several, from one folder or repository."""
    one_file = str(weights).count("/") > 1 if _is_on_hub(weights) else not Path(weights).is_dir()
    with suppress(_ChoiceError):
        paths = [] if one_file else [fetch_weights(weights, stem) for stem in stems]
        if tuple(path.stem for path in paths) == stems:
            return paths
    names = " and ".join(f"{stem}.pth" for stem in stems)
    raise InputError(f"{weights}: give a folder or a repository that holds {names}, one of each.")


def _is_on_hub(weights: Weights) -> bool:
    return isinstance(weights, str) and weights.startswith("hf:")


def _only_weights(names: list[str], weights: Weights, usual: str | None) -> str:
    found = [name for name in names if name.lower().endswith(SUFFIXES)]
    found = [name for name in found if PurePosixPath(name).stem == usual] or found
    # Repositories often hold the same weights as safetensors and as a pickle.
    found = [name for name in found if name.endswith(".safetensors")] or found
    if len(found) != 1:
        held = abbreviated_list(found) or "no weights file"
        raise _ChoiceError(f"{weights}: it holds {held}. Name one as {weights}/FILE.")
    return found[0]


def load_tensors(network: nn.Module, tensors: Mapping[str, Tensor], path: Path) -> None:
    """Gives a network, which may be on the meta device, exactly these tensors as its own."""
    wanted = network.state_dict()
    shared = sorted(wanted.keys() & tensors.keys())
    faults = {
        "lacks": sorted(wanted.keys() - tensors.keys()),
        "has unknown tensors:": sorted(tensors.keys() - wanted.keys()),
        "has the wrong shape for": [name for name in shared if tensors[name].shape != wanted[name].shape],
        "has values that are not finite in": [name for name in shared if not tensors[name].isfinite().all()],
    }
    for fault, names in faults.items():
        if names:
            raise InputError(
                f"{path}: these are not this network's weights. "
                f"The file {fault} {abbreviated_list(names, 3)}."
            )
    network.load_state_dict({name: tensors[name].to(wanted[name].dtype) for name in wanted}, assign=True)
