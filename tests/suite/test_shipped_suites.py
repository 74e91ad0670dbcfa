import re
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from uiebench.suite.json_schema import suite_schema
from uiebench.suite.reader import load_suite

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def by_name(paths):
    return pytest.mark.parametrize("path", sorted(paths), ids=lambda path: path.stem)


@by_name(BENCHMARKS.rglob("*.yaml"))
def test_a_shipped_suite_fits_the_json_schema(path):
    jsonschema.validate(YAML(typ="safe").load(path), suite_schema())


@pytest.mark.needs("mmdet", "super_gradients")
@by_name(BENCHMARKS.glob("papers/*.yaml"))
def test_a_papers_suite_loads_once_its_files_exist(path, tmp_path, monkeypatch):
    monkeypatch.setenv("DATA", str(tmp_path))
    for name in re.findall(r"\$\{DATA\}/([\w./-]+)", path.read_text()):
        (tmp_path / name).mkdir(parents=True, exist_ok=True)
    suite = load_suite(path)
    assert len(suite.enhancers) == 1 + len(YAML(typ="safe").load(path)["enhancers"])
    assert not suite.unavailable
