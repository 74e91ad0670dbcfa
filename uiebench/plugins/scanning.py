"""What a Python source file refers to, and which packages provide that, found without running it."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

BUILT_IN = ("uiebench", "uiebench_enhancers", "uiebench_detectors")
INSTALLED = re.compile(r"[/\\](site|dist)-packages[/\\]")
_TOP_LEVEL = re.compile(r"^(\w+)(?:[/.]|$)", re.MULTILINE)
_BUILT_IN_MODULE = re.compile(r"uiebench_\w+(\.\w+)+")


@dataclass(frozen=True)
class ScannedSource:
    modules: frozenset[str]
    """Everything that may be a module, with its parent packages."""
    calls_plugins: bool
    """Whether it can reach other plugins by name, through `uiebench.enhance` or `uiebench.score`."""


@lru_cache(maxsize=1024)
def scan_source(source: bytes, package: str) -> ScannedSource:
    modules, attributes = set(), set()
    try:
        nodes = list(_running(ast.parse(source)))
    except (SyntaxError, ValueError):
        nodes = []  # Running the file reports this, with its line.
    for node in nodes:
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".") if package else ()):
            parent = resolve_name("." * node.level + (node.module or ""), package)
            modules |= {f"{parent}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            attributes.add(f"{node.value.id}.{node.attr}")
        elif isinstance(node, ast.Constant) and _BUILT_IN_MODULE.fullmatch(str(node.value)):
            modules.add(str(node.value))
    calls_plugins = bool((modules | attributes) & {"uiebench.enhance", "uiebench.score"})
    with_parents = {name.rsplit(".", up)[0] for name in modules for up in range(name.count(".") + 1)}
    return ScannedSource(frozenset(with_parents), calls_plugins)


def _running(tree: ast.AST) -> Iterator[ast.AST]:
    """Every node but those that only a type checker reads."""
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if not (isinstance(node, ast.If) and getattr(node.test, "id", None) == "TYPE_CHECKING"):
            yield node
            waiting.extend(ast.iter_child_nodes(node))


class Provider(NamedTuple):
    name: str
    version: str
    compiled: str
    """Its extension modules. One version may be built with them or without, as mmcv is."""


class Libraries:
    """Which packages provide a module. `packages_distributions` takes ten times as long to say."""

    def providers(self, top: str) -> list[Provider]:
        """Of two copies, the first on the path counts."""
        found = {package.name: package for package, modules in reversed(self._modules) if top in modules}
        return sorted(Provider(name, each.version, _compiled(each, top)) for name, each in found.items())

    @cached_property
    def _modules(self) -> list[tuple[metadata.Distribution, set[str]]]:
        return [(package, _top_levels(package)) for package in metadata.distributions()]


def _compiled(package: metadata.Distribution, top: str) -> str:
    pattern = rf"^({re.escape(top)}\b[\w/]*)\.[\w.-]*\b(?:so|pyd),"
    return " ".join(sorted(re.findall(pattern, package.read_text("RECORD") or "", re.MULTILINE)))


def _top_levels(package: metadata.Distribution) -> set[str]:
    listing = package.read_text("top_level.txt") or package.read_text("RECORD") or ""
    return set(_TOP_LEVEL.findall(listing))


def module_path(module: str) -> Path | None:
    """The source file of a module, found without running it or its packages."""
    top, *rest = module.split(".")
    try:
        found = find_spec(top)
    except (ImportError, ValueError):
        return None
    if found is None:
        return None
    if not rest:
        return Path(found.origin) if found.origin and found.origin.endswith(".py") else None
    for folder in found.submodule_search_locations or ():
        stem = Path(folder, *rest)
        for path in (stem / "__init__.py", stem.with_suffix(".py")):
            if path.is_file():
                return path
    return None
