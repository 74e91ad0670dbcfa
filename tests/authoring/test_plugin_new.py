"""What `uiebench plugin new` writes works as it is."""

import pytest

from uiebench import InputError
from uiebench.authoring.scaffold import scaffold
from uiebench.suite.reader import load_suite


@pytest.mark.parametrize("form", ["function", pytest.param("class", marks=pytest.mark.slow)])
def test_a_new_plugin_passes_every_check_and_is_in_its_suite(cli, tmp_path, form):
    steps = cli("plugin", "new", "my-dehazer", "--form", form, "--out", "new").splitlines()[1:]
    lines = cli(*steps[0].split()[1:]).splitlines()
    assert [line.split()[0] for line in lines[:-1]] == ["ok"] * 7
    suite = load_suite(tmp_path / steps[1].split()[-1])
    assert [entry.name for entry in suite.enhancers] == ["raw", "my-dehazer", "clahe"]


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "taken.yaml").write_text("mine")
    with pytest.raises(InputError, match=r"taken\.yaml exists already"):
        scaffold("taken", "function", tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("taken.yaml", "mine")]


@pytest.mark.parametrize("name", ["../up", 'a"b', "", "2fast", "clahe", "raw", "numpy", "json", "lambda"])
def test_a_name_that_would_break_something_is_refused(tmp_path, name):
    with pytest.raises(InputError):
        scaffold(name, "function", tmp_path)
    assert not list(tmp_path.iterdir())
