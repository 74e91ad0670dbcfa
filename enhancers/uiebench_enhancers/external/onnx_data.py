"""The files beside an ONNX graph in which exporters put its tensors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from uiebench.spec import Uses


def data_files(graph: Path) -> list[str]:
    """Their paths from the graph's folder."""
    try:
        tensors = onnx.load(graph, "protobuf", load_external_data=False).graph.initializer
    except (DecodeError, OSError):
        return []  # Loading it to run it reports that.
    return sorted(
        {each.value for tensor in tensors for each in tensor.external_data if each.key == "location"}
    )


def uses(options: Mapping[str, Any]) -> Uses:
    graph = options["weights"]
    names = data_files(graph) if isinstance(graph, Path) else []
    return Uses(options, {name: graph.parent / name for name in names})
