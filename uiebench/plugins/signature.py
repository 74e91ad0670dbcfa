"""A plugin's options, read from its signature without importing it."""

import ast
import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

from uiebench import options
from uiebench.plugins.scanning import module_path
from uiebench.spec import Code


def keyword_options(code: Code) -> dict[str, inspect.Parameter]:
    """The keyword-only parameters of a function, or of a class's `__init__`."""
    target = _stub(code) if isinstance(code, str) else code
    parameters = inspect.signature(target, eval_str=True).parameters
    return {name: each for name, each in parameters.items() if each.kind is each.KEYWORD_ONLY}


@cache
def _stub(code: str) -> Callable[..., Any]:
    """A function with the same options. One that the source alone does not show costs an import."""
    from pkgutil import resolve_name

    module, _, attribute = code.partition(":")
    path = module_path(module)
    node = _definition(ast.parse(path.read_bytes()).body, attribute) if path else None
    if isinstance(node, ast.ClassDef):
        node = _definition(node.body, "__init__")
    if isinstance(node, ast.FunctionDef):
        arguments = ast.arguments([], [], None, node.args.kwonlyargs, node.args.kw_defaults, None, [])
        namespace = {name: getattr(options, name) for name in options.__all__}
        try:
            exec(f"def stub({ast.unparse(arguments)}): ...", namespace)
            inspect.signature(namespace["stub"], eval_str=True)
            return namespace["stub"]
        except NameError:
            pass
    return resolve_name(code)


def _definition(body: list[ast.stmt], name: str) -> ast.stmt | None:
    named = (node for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == name)
    return next(named, None)
