"""Module names that live in strings fail silently when the module moves."""

import ast
import re
import tomllib
from pathlib import Path

import pytest

import uiebench
from uiebench.plugins import registry
from uiebench.plugins.scanning import module_path
from uiebench.spec import KINDS

ROOT = Path(__file__).parents[1]
SOURCES = [path for top in ("uiebench", "enhancers", "detectors") for path in (ROOT / top).rglob("*.py")]


def defines(code):
    module, _, attribute = code.partition(":")
    path = module_path(module)
    return path and (not attribute or re.search(rf"^(def |class )?{attribute}\b", path.read_text(), re.M))


def test_every_spec_and_entry_point_names_code_that_exists():
    assert not registry.installed()[1]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    specs = [spec for kind in KINDS for spec in registry.available(kind).values()]
    named = [
        each
        for spec in specs
        for each in vars(spec).values()
        if re.fullmatch(r"uiebench[\w.]+:\w+", str(each))
    ]
    named += [*project["scripts"].values(), *project["entry-points"][registry.GROUP].values()]
    assert len(named) > 60
    assert [code for code in named if not defines(code)] == []


def test_every_module_that_a_string_names_exists():
    nodes = (node for path in SOURCES for node in ast.walk(ast.parse(path.read_bytes())))
    strings = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    names = {each.rstrip(".") for each in strings if re.fullmatch(r"uiebench(_\w+)?(\.\w+)+\.?(:\w+)?", each)}
    names -= {f"uiebench.{name}" for name in uiebench.__all__}
    assert "uiebench.evaluation" in names
    assert sorted(name for name in names if not defines(name)) == []


@pytest.mark.parametrize("name", uiebench.__all__)
def test_every_public_name_loads(name):
    assert getattr(uiebench, name) is not None


def test_the_architecture_page_accounts_for_every_folder():
    page = (ROOT / "docs/architecture.md").read_text()
    folders = {path.parent.name for path in SOURCES}
    assert sorted(name for name in folders if f"{name}/" not in page) == []
    assert len(list((ROOT / "uiebench").glob("*.py"))) <= 10
