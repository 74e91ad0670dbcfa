"""Finding and reading OpenMMLab configs, as plain dicts."""

import sys
from collections.abc import Iterator
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, TypeAlias
from unittest.mock import patch

from mmengine.config import Config
from mmengine.config.utils import MODULE2PACKAGE

from uiebench.errors import InputError, abbreviated_list, did_you_mean, explain

Scope: TypeAlias = Literal["mmdet", "mmseg"]
Node: TypeAlias = dict[str, Any]


def stock_config(scope: Scope, name: str) -> Path:
    """A config that ships with the library, by its stem or its path below `configs`."""
    folder = Path(str(files(scope)), ".mim", "configs")
    if (folder / f"{name}.py").is_file():
        return folder / f"{name}.py"
    known = sorted(path for path in folder.rglob("*.py") if "_base_" not in path.relative_to(folder).parts)
    found = [path for path in known if path.stem == name]
    if len(found) > 1:
        choices = abbreviated_list(path.relative_to(folder).with_suffix("").as_posix() for path in found)
        raise InputError(f"{scope} has several configs named '{name}': {choices}.")
    if not found:
        hint = did_you_mean(name, (path.stem for path in known), otherwise=f"They are in {folder}.")
        raise InputError(f"{scope} has no config named '{name}'. {hint}")
    return found[0]


def read_config(path: Path) -> Node:
    """With all that it inherits merged in. Its `custom_imports` are not imported."""
    # mmengine looks for `mmseg::` under a distribution name that the OneDL build does not have.
    with patch.dict(MODULE2PACKAGE, mmseg="mmseg"):
        try:
            return Config.fromfile(path, import_custom_modules=False).to_dict()
        except Exception as error:
            raise InputError(f"{path}: mmengine cannot read this config. {explain(error)}") from error


def nodes(tree: Any, without: tuple[str, ...] = ()) -> Iterator[Node]:
    """Every dict in a part of a config, except below the keys in `without`."""
    if isinstance(tree, dict):
        yield tree
        tree = [value for key, value in tree.items() if key not in without]
    if isinstance(tree, list | tuple):
        for each in tree:
            yield from nodes(each, without)


def type_of(node: Node) -> str:
    """The class's name, without a scope or module before it."""
    return str(node.get("type", "")).rpartition(".")[2]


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
    """The user's own modules that the config names, from its folder first."""
    with patch.object(sys, "path", [str(path.parent), *sys.path]):
        for module in dict.fromkeys(_named_modules(config)):
            try:
                import_module(module)
            except Exception as error:
                raise InputError(f"{path}: cannot import '{module}'. {explain(error)}") from error
