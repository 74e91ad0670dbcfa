import re
from pathlib import Path

import uiebench
from uiebench.plugins import registry

PAGE = (Path(__file__).parents[1] / "docs/python.md").read_text()


def test_the_examples_run_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    with registry.collected():
        exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), names)
    assert not names["results"].failures
    assert names["against_wb"][["a", "b", "metric"]].to_numpy().tolist() == [["gamma", "wb", "entropy"]]
    assert names["cost"]["enhancer"].tolist() == ["wb", "gamma"]
    assert f"# {names['message']}" in PAGE


def test_every_public_name_is_on_the_page():
    public = {*uiebench.__all__, *(name for name in vars(uiebench.Results) if not name.startswith("_"))}
    assert [name for name in public if not re.search(rf"[`.]{name}\b", PAGE)] == []
