"""Keys for code: its source, the local modules and files that it uses, and its libraries' versions."""

import inspect
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import redirect_stderr
from functools import cached_property, partial
from io import StringIO
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from uiebench.errors import InputError
from uiebench.plugins import registry
from uiebench.plugins.configuring import ConfiguredPlugin, load
from uiebench.plugins.local import Source, local_source
from uiebench.plugins.scanning import Libraries, module_path, scan_source
from uiebench.spec import Code, OutsideSpec, Uses
from uiebench.store.entries import Store
from uiebench.store.keys import Keys

_SMALL_FILES = [".gitattributes", "config.json"]
_INSTALLED = re.compile(r"[/\\](site|dist)-packages[/\\]")


class CodeKeys:
    def __init__(self, keys: Keys, store: Store) -> None:
        self._keys, self._store = keys, store
        self._module_keys: dict[str, str] = {}
        self._installed = Libraries()
        self.versions: dict[str, str] = {}
        """Of every library that has gone into a key."""

    def of_entry(self, entry: ConfiguredPlugin) -> str:
        code, fixed = [self.of(entry.spec.code), *hub_commits(entry.options)], dict(entry.spec.fixed)
        if not isinstance(entry.spec, OutsideSpec):
            return self._keys.of(code, fixed, dict(entry.options))
        try:
            uses: Uses = load(entry.spec.uses)(entry.options)
        except InputError as error:
            raise InputError(f"The {entry.spec.kind} '{entry.name}': {error}") from None
        versions = sorted(each for top in uses.libraries for each in self._library(top))
        return self._keys.of(code, fixed, dict(uses.options), sorted(uses.files.items()), versions)

    def of(self, code: Code) -> str:
        if isinstance(code, str):
            module, _, attribute = code.partition(":")
            return self._keys.of(self.of_module(module), attribute)
        if isinstance(code, FunctionType | type) and _is_importable(code):
            return self._keys.of(self.of_module(code.__module__), code.__qualname__)
        return self._keys.of(self._by_value(code, set()))

    def of_module(self, root: str) -> str:
        if root not in self._module_keys:
            self._module_keys[root] = self._keys.of(sorted(set(self._closure(root))))
        return self._module_keys[root]

    def _closure(self, root: str) -> Iterator[tuple[str, str]]:
        seen, waiting = set(), [root]
        while waiting:
            if (module := waiting.pop()) in seen:
                continue
            seen.add(module)
            top = module.partition(".")[0]
            if top in sys.stdlib_module_names:
                continue
            source = self._source(module, follow=top == root.partition(".")[0] or top.startswith("uiebench"))
            if source is None:
                yield from self._library(top) if module == top else ()
                continue
            found = scan_source(source.text, source.package(module))
            yield module, self._keys.of(source.text)
            yield from self._named_files(found.strings, source.path.parent)
            if local_source(module):
                yield from self._named_files(found.strings, Path.cwd())
            waiting += found.modules
            waiting += [name for name in found.strings if re.fullmatch(r"uiebench_\w+(\.\w+)+", name)]
            if found.calls_plugins:
                waiting += _plugin_modules()

    def _source(self, module: str, *, follow: bool) -> Source | None:
        """None for what is not a module, and for a library, whose version stands for its source."""
        if held := local_source(module):
            return held
        path = module_path(module)
        return (
            Source(path, path.read_bytes()) if path and (follow or not _INSTALLED.search(str(path))) else None
        )

    def _named_files(self, names: Iterable[str], folder: Path) -> Iterator[tuple[str, str]]:
        """Data that code opens by a name written in it, such as a lookup table."""
        for name in names:
            if os.path.isfile(folder / name):  # noqa: PTH113 (Path's raises on text that is too long)
                yield name, self._keys.content(folder / name)

    def _library(self, top: str) -> Iterator[tuple[str, str]]:
        """Finding who provides a module reads every package's file list, so the answer is remembered."""
        ledger, key = self._store.ledger("libraries"), f"{top} {self._environment}"
        if key not in ledger.rows:
            ledger.add({key: self._installed.providers(top)})
        for name, version in ledger.rows[key]:
            self.versions[name] = version
            yield name, version

    @cached_property
    def _environment(self) -> str:
        return self._keys.of(sorted({each.name for path in sys.path for each in Path(path).glob("*.*-info")}))

    def _by_value(self, value: Any, seen: set[int]) -> Any:
        """Code from a notebook or a script has no file to read, so it is described by what it holds."""
        again = partial(self._by_value, seen=seen)
        if isinstance(value, str):
            return [value, *self._named_files([value], Path.cwd())]
        if value is None or isinstance(value, int | float | bytes | Path):
            return value if isinstance(value, Path) else repr(value)
        if isinstance(value, list | tuple):
            return [again(each) for each in value]
        if isinstance(value, set | frozenset):
            return sorted(map(repr, value))
        if isinstance(value, ModuleType):
            reached = _plugin_modules() if value.__name__ == "uiebench" else []
            return [self._of_import(name) for name in (value.__name__, *reached)]
        if isinstance(value, CodeType):
            return [value.co_code, value.co_names, again(value.co_consts)]
        if id(value) in seen:
            return "seen"
        seen.add(id(value))
        if isinstance(value, dict):
            return [(repr(key), again(each)) for key, each in value.items()]
        if isinstance(value, FunctionType | type) and _is_importable(value):
            reached = _plugin_modules() if value.__module__ == "uiebench.api" else []
            return [value.__qualname__, *(self._of_import(name) for name in (value.__module__, *reached))]
        if isinstance(value, type):
            members = {name: each for name, each in vars(value).items() if callable(each) or name[:2] != "__"}
            return [again(value.__bases__), again(members)]
        if isinstance(value, FunctionType):
            used = [
                value.__globals__[name]
                for name in sorted(_names(value.__code__))
                if name in value.__globals__
            ]
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return again([value.__code__, value.__defaults__, value.__kwdefaults__, cells, used])
        inner = getattr(value, "__wrapped__", None) or getattr(value, "fget", None)
        return again(inner) if inspect.isfunction(inner) else cloudpickle.dumps(value)

    def _of_import(self, module: str) -> Any:
        top = module.partition(".")[0]
        is_library = top not in {"uiebench_enhancers", "uiebench"} and not self._source(module, follow=False)
        return [module, *self._library(top)] if is_library else self.of_module(module)


def _is_importable(value: FunctionType | type) -> bool:
    """Whether a worker gets it by importing its module, rather than as a copy of the object."""
    module = sys.modules.get(value.__module__) if value.__module__ != "__main__" else None
    return getattr(module, value.__qualname__, None) is value


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(each) for each in code.co_consts if isinstance(each, CodeType)))


def _plugin_modules() -> list[str]:
    specs = (*registry.available("enhancer").values(), *registry.available("metric").values())
    return sorted({spec.code.partition(":")[0] for spec in specs if isinstance(spec.code, str)})


def hub_commits(options: Mapping[str, Any]) -> list[str]:
    """What each Hugging Face id stands for today, since its owner can replace the weights behind it."""
    ids = (value for value in options.values() if isinstance(value, str) and value.startswith("hf:"))
    return [_commit("/".join(each.removeprefix("hf:").split("/")[:2])) for each in ids]


def _commit(repository: str) -> str:
    """Of the main branch or, offline, of the copy that was last downloaded."""
    import huggingface_hub as hub

    try:
        with redirect_stderr(StringIO()):  # Its progress bar.
            return Path(hub.snapshot_download(repository, allow_patterns=_SMALL_FILES)).name
    except Exception:  # The job that needs the weights will name the cause.
        return ""
