"""Plugin files beside a suite. Their text is read once, so every worker runs what the keys describe."""

import ast
import re
import signal
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module, invalidate_caches
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_loader
from pathlib import Path

import xxhash

from uiebench.errors import InputError, explain, place_among
from uiebench.plugins import registry
from uiebench.plugins.scanning import scan_source
from uiebench.spec import Kind, Spec

_PREFIX = "uiebench_local_"
_TRUSTED = sys.stdlib_module_names | {"uiebench", "cv2", "numpy", "PIL", "safetensors", "scipy", "torch"}
_SURVIVED = 77
# An exception is left to the real import, which reports it.
_SCRIPT = f"""
import os, runpy, sys
file, *sys.path[:] = sys.argv[1:]
try:
    runpy.run_path(file)
finally:
    os._exit({_SURVIVED})
"""


@dataclass(frozen=True)
class Source:
    path: Path
    text: bytes

    def package(self, module: str) -> str:
        return module if self.path.name == "__init__.py" else module.rpartition(".")[0]


class _Importer(MetaPathFinder, SourceLoader):  # type: ignore[misc]  # A clash within SourceLoader's stubs.
    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return spec_from_loader(fullname, self) if fullname in self.sources else None

    def get_filename(self, fullname: str | None = None) -> str:
        return str(self.sources[fullname or ""].path)

    def get_data(self, path: str) -> bytes:
        held = (source.text for source in self.sources.values() if str(source.path) == path)
        return next(held, None) or Path(path).read_bytes()


_importer = _Importer()


def local_source(module: str) -> Source | None:
    return _importer.sources.get(module)


def held_text(path: str) -> bytes:
    """Of a source file, as this run imports it."""
    return _importer.get_data(path)


def install(sources: Mapping[str, Source]) -> None:
    """Makes these modules importable from their text, in place of any earlier version."""
    if _importer not in sys.meta_path:
        sys.meta_path.insert(0, _importer)
    if sources != _importer.sources:
        for module in {*sources, *_importer.sources}:
            sys.modules.pop(module, None)
        _importer.sources = dict(sources)
        invalidate_caches()
    for module, source in sources.items():
        if module.startswith(_PREFIX) and str(source.path.parent) not in sys.path:
            sys.path.append(str(source.path.parent))


def _module_name(path: Path) -> str:
    return _PREFIX + xxhash.xxh3_64_hexdigest(path.name.encode() + path.read_bytes())


def gather(files: list[Path]) -> dict[str, Source]:
    """The plugin files, and the modules beside them that they import."""
    sources: dict[str, Source] = {}
    waiting = [(_module_name(path), path, path.parent) for path in files]
    while waiting:
        module, path, folder = waiting.pop()
        if module in sources:
            if sources[module].path != path:
                raise InputError(
                    f"Two plugins import different files as '{module}': {path} and {sources[module].path}."
                )
            continue
        source = sources[module] = Source(path, path.read_bytes())
        for name in scan_source(source.text, source.package(module)).modules:
            top = name.partition(".")[0]
            if top != "uiebench" and top not in sys.stdlib_module_names:
                stem = folder.joinpath(*name.split("."))
                beside = [each for each in (stem / "__init__.py", stem.with_suffix(".py")) if each.is_file()]
                waiting += [(name, each, folder) for each in beside[:1] if each not in files or path != each]
    return sources


@dataclass(frozen=True)
class LocalPlugins:
    sources: Mapping[str, Source]
    specs: Mapping[tuple[Kind, str], Spec]
    errors: tuple[str, ...]
    """Why each file that failed to import did."""


def load_plugins(files: list[Path]) -> LocalPlugins:
    for path in files:
        if path.suffix != ".py" or not path.is_file():
            raise InputError(f"{path}: a plugin is a Python file, ending in .py.")
    sources, errors = gather(files), []
    install({})  # Run them afresh, so that their decorators do.
    install(sources)
    with registry.collected() as specs:
        for path in files:
            if crash := crash_on_import(path, {name: each.text for name, each in gather([path]).items()}):
                errors.append(f"The plugin {path.name} failed to import: {crash}")
                continue
            try:
                import_module(_module_name(path))
            except (Exception, SystemExit) as error:
                errors.append(f"The plugin {path.name} failed to import: {explain(error)}")
    return LocalPlugins(sources, specs, tuple(errors))


def required_plugins(files: list[Path]) -> LocalPlugins:
    """For a command that cannot go on without them."""
    plugins = load_plugins([path.resolve() for path in files])
    if plugins.errors:
        raise InputError("\n".join(plugins.errors))
    return plugins


def specs_of(files: list[Path]) -> Mapping[tuple[Kind, str], Spec]:
    return required_plugins(files).specs


def crash_on_import(path: Path, modules: Mapping[str, bytes]) -> str:
    """How importing the file kills a process, if it does. `modules` is its text and its local helpers'."""
    if not any(_may_crash(text, modules) for text in modules.values()):
        return ""
    done = subprocess.run(
        [sys.executable, "-B", "-X", "faulthandler", "-c", _SCRIPT, path, *sys.path, path.parent],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    if done.returncode == _SURVIVED:
        return ""
    frames = re.findall(r'File "([^<].*)", line (\d+)', done.stderr.decode(errors="replace"))
    how = signal.strsignal(-done.returncode) if done.returncode < 0 else f"exit status {done.returncode}"
    return f"it ends its process ({how}){place_among([(file, int(line)) for file, line in frames[::-1]])}."


def _may_crash(text: bytes, local: Mapping[str, bytes]) -> bool:
    """Most plugins only import what uiebench does and define things, and are spared the second import."""
    imported = {module.partition(".")[0] for module in scan_source(text, "").modules}
    if imported - _TRUSTED - {module.partition(".")[0] for module in local}:
        return True
    try:
        return _calls_at_once(ast.parse(text).body)
    except (SyntaxError, ValueError):
        return False


def _calls_at_once(body: list[ast.stmt]) -> bool:
    return any(
        _calls_at_once(each.body)
        if isinstance(each, ast.ClassDef)
        else any(isinstance(node, ast.Call) for node in ast.walk(each))
        for each in body
        if not isinstance(each, ast.FunctionDef)
    )
