"""A network as one safetensors file that also says what it is and what it was trained on."""

from collections.abc import Iterable
from pathlib import Path

import torch
from pydantic import ValidationError
from safetensors.torch import save

from uiebench.errors import InputError
from uiebench.files import write_atomically
from uiebench.options import Weights
from uiebench.plugins import TRAINED_ON
from uiebench.training.convolution import accelerate
from uiebench.training.weight_files import Saved, read_tensors
from uiebench_enhancers.dtiuie import authors
from uiebench_enhancers.dtiuie.architecture import Architecture
from uiebench_enhancers.dtiuie.network import Network
from uiebench_enhancers.learned.weights import fetch_weights, load_tensors

FORMAT_KEY, FORMAT_VERSION = "dti_uie_format", "1"


def save_network(network: Network, path: Path, trained_on: Iterable[str], **notes: str) -> None:
    metadata = {
        FORMAT_KEY: FORMAT_VERSION,
        "architecture": network.architecture.model_dump_json(),
        TRAINED_ON: ",".join(trained_on),
    }
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    write_atomically(path, save(tensors, metadata | notes))


def load_network(weights: Weights, priors_from: str = "model_SA") -> Network:
    """From our own file or the authors' checkpoint: on the CPU, ready to enhance."""
    path = fetch_weights(weights)
    saved = read_tensors(path)
    if authors.ENHANCER_KEY in saved.content:
        architecture, tensors = authors.convert(saved.content, priors_from, path)
    else:
        architecture, tensors = _architecture_of(saved, path), saved.content
        if priors_from != "model_SA":
            raise InputError(
                f"{path}: `priors_from` is for the authors' checkpoints. This has one prior network."
            )
    with torch.device("meta"):
        network = Network(architecture)
    load_tensors(network, tensors, path)
    return accelerate(network).eval().requires_grad_(False)


def _architecture_of(saved: Saved, path: Path) -> Architecture:
    version = saved.metadata.get(FORMAT_KEY)
    if version is None:
        raise InputError(
            f"{path}: this is neither the authors' checkpoint nor from `uiebench train dti-uie`."
        )
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path}: the weights are in format {version}, and this uiebench reads format {FORMAT_VERSION}."
        )
    try:
        return Architecture.model_validate_json(saved.metadata.get("architecture", ""))
    except ValidationError as error:
        raise InputError(
            f"{path}: the architecture that it names is wrong ({error.errors()[0]['msg']})."
        ) from None
