"""The user's own modules that a config imports."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

from uiebench.errors import InputError, explain
from uiebench.plugins.scanning import Libraries, module_path, scan_source
from uiebench_detectors.openmmlab.configs import Node, nodes

_LIBRARIES = Libraries()


@contextmanager
def _beside(config: Path) -> Iterator[None]:
    with patch.object(sys, "path", [str(config.parent), *sys.path]):
        yield


def _named_modules(config: Node) -> list[str]:
    """Those in `custom_imports`, and those of classes that are given by their full names."""
    listed = (config.get("custom_imports") or {}).get("imports") or []
    types = [str(node.get("type", "")) for node in nodes(config)]
    # One dot may also be a scope, as in `mmdet.FPN`, which is then its library's name.
    return [
        *([listed] if isinstance(listed, str) else listed),
        *(each.rpartition(".")[0] for each in types if "." in each),
    ]


def import_custom(path: Path, config: Node) -> None:
    with _beside(path):
        for module in dict.fromkeys(_named_modules(config)):
            try:
                import_module(module)
            except Exception as error:
                raise InputError(f"{path}: cannot import '{module}'. {explain(error)}") from error


def custom_sources(path: Path, config: Node) -> list[Path | str]:
    """The source of each local module that the config reaches, and the version of each library."""
    found: dict[str, Path | str] = {}
    waiting, seen = _named_modules(config), set()
    with _beside(path):
        while waiting:
            module = waiting.pop()
            top = module.partition(".")[0]
            if module in seen or not module or top in sys.stdlib_module_names:
                continue
            seen.add(module)
            waiting.append(module.rpartition(".")[0])
            source = module_path(module)
            if source is None:
                continue
            if {"site-packages", "dist-packages"} & set(source.parts):
                found[top] = repr(_LIBRARIES.providers(top))
            else:
                found[module] = source
                package = module if source.stem == "__init__" else module.rpartition(".")[0]
                waiting += scan_source(source.read_bytes(), package).modules
    return [found[module] for module in sorted(found)]
