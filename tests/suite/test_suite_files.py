import re
from pathlib import Path

import pytest

from uiebench import InputError
from uiebench.suite.reader import load_suite

BENCHMARKS = sorted((Path(__file__).parents[2] / "benchmarks").glob("*.yaml"))


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "suite.yaml").write_bytes(text.encode(encoding))
        return load_suite(tmp_path / "suite.yaml")

    return load


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("enhancer: [clahe]", 2, "Did you mean 'enhancers'"),
        ("enhancers:\n  - wb\n  - clahee", 4, "Did you mean 'clahe'"),
        ("enhancers:\n  - use: clahe\n    clip_limt: 3", 4, "Did you mean 'clip_limit'"),
        ("enhancers:\n  - use: clahe\n    clip_limit: high", 4, "'high'"),
        ("enhancers: [clahe, {use: clahe, tiles: 2}]", 2, "two enhancers are named 'clahe'"),
        ("enhancers: [{use: clahe, name: raw}]", 2, "kept for the baseline"),
        ("enhancers: [{clahe: {tiles: 2}}]", 2, "use: NAME"),
        ("enhancers: [{use: folder, path: nowhere}]", 2, "nowhere does not exist"),
        ("enhancers: [{use: folder, path: '${UNSET_BY_ANYONE}'}]", 2, "UNSET_BY_ANYONE is not set"),
        ("metrics: ['uiqm:matlub']", 2, "Did you mean 'matlab'"),
        ("protocol: frozn", 2, "Did you mean 'frozen'"),
        ("models:\n  - {use: fpn, steps: 5, epochs: 2}", 3, "not both"),
        ("models:\n  - {use: fpn, steps: 0}", 3, "needs `weights`"),
        ("seeds: 0", 2, "seeds"),
        ("seeds: 2\nseeds: 3", 3, "duplicate key"),
        ("executor: rey", 2, "Did you mean 'ray'"),
        ("enhancers: [clahe\nseeds: 2", 3, "not valid YAML"),
        ("name: !!python/object/apply:os.getcwd []", 2, "not valid YAML"),
    ],
)
def test_a_mistake_is_reported_with_its_line(load, text, line, words):
    with pytest.raises(InputError, match=rf"suite\.yaml, line {line}: .*{re.escape(words)}"):
        load(f"datasets: [synthetic]\n{text}\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_suite_reads_the_same_however_it_was_saved(load, encoding):
    text = "name: 007\r\ndatasets: synthetic\r\nenhancers:\r\n"
    text += "- {use: wb, name: 海 1.10}\r\n- {use: wb, name: 1.10}\r\n"
    suite = load(text, encoding)
    assert (suite.name, [arm.name for arm in suite.enhancers]) == ("007", ["raw", "海 1.10", "1.10"])


def test_paths_follow_the_suite_the_home_folder_and_variables(load, tmp_path, monkeypatch):
    (tmp_path / "out").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("WHERE", "out")
    arms = ", ".join(
        f"{{use: folder, name: a{i}, path: '{path}'}}" for i, path in enumerate(["out", "~/out", "${WHERE}"])
    )
    suite = load(f"datasets: [synthetic]\nenhancers: [{arms}]")
    assert {arm.options["path"] for arm in suite.enhancers[1:]} == {tmp_path / "out"}


def test_oversized_suites_are_refused(load):
    with pytest.raises(InputError, match="limit of 1 MB"):
        load("#" * 1_000_001)
    levels = [f"l{i}: &l{i} [{', '.join([f'*l{i - 1}'] * 9)}]" for i in range(1, 12)]
    with pytest.raises(InputError, match="aliases"):
        load("\n".join(["l0: &l0 x", *levels]))


def test_one_suites_plugins_do_not_show_in_the_next(load, tmp_path):
    (tmp_path / "p.py").write_text("import uiebench\nuiebench.enhancer('mine')(lambda image: image)")
    assert load("datasets: [synthetic]\nplugins: [p.py]\nenhancers: [mine]").enhancers[1].name == "mine"
    with pytest.raises(InputError, match="no enhancer named 'mine'"):
        load("datasets: [synthetic]\nenhancers: [mine]")


@pytest.mark.needs("mmdet", "mmseg", "super_gradients")
@pytest.mark.parametrize("path", BENCHMARKS, ids=lambda path: path.name)
def test_every_shipped_suite_is_valid(path, monkeypatch):
    """Their data is not here, so every path is taken to exist."""
    monkeypatch.setattr("uiebench.plugins.configuring.expand_path", lambda given, base: base)
    monkeypatch.setattr("uiebench.plugins.configuring.fetch_together", lambda downloads: path.parent)
    assert load_suite(path).datasets
