"""Every example in docs/plugins.md, taken from the page and run."""

import csv
import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from ruamel.yaml import YAML

from uiebench.evaluation import load_counts
from uiebench.images import read_image, write_image
from uiebench.suite.reader import load_suite

PAGE = (Path(__file__).parents[2] / "docs/plugins.md").read_text()
SECTIONS = dict(re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", PAGE, re.MULTILINE | re.DOTALL))


def blocks(title, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", SECTIONS[title], re.MULTILINE | re.DOTALL)
    return [text for language, text in found if language in languages]


def suite_keys(title):
    (text,) = blocks(title, "yaml")
    return YAML(typ="safe").load(text)


def commands(title):
    return [shlex.split(line) for text in blocks(title, "sh") for line in text.splitlines()]


@pytest.fixture
def files_of(write):
    def files_of(title):
        for text in blocks(title, "python", "matlab", "toml"):
            write(text.partition("\n")[0].lstrip("#% "), text)

    return files_of


@pytest.fixture
def run(project, files_of):
    def run(title):
        files_of(title)
        ran = project.run(**{"models": []} | suite_keys(title))
        assert not ran.study.failures
        return ran

    return run


def assert_arm(ran, name, expected, levels=0):
    pairs = list(zip(ran.study.pictures["reef", "raw"], ran.study.pictures["reef", name], strict=True))
    assert pairs
    for raw, made in pairs:
        assert np.abs(made.read() - np.clip(expected(raw.read().astype(float)), 0, 255)).max() <= levels + 0.5


def assert_metric(ran, name, expected):
    scores = ran.study.quality.set_index("image")[name]
    for picture in ran.study.pictures["reef", "raw"]:
        assert scores[picture.name] == pytest.approx(expected(picture.read()))


def installed(folder):
    """The environment in which a package, installed apart from all others, can be seen."""
    offline = ["--offline", "--no-deps", "--no-build-isolation", "--no-cache", "--quiet"]
    target = Path("target").absolute()
    subprocess.run(
        ["uv", "pip", "install", *offline, "--python", sys.executable, "--target", target, folder], check=True
    )
    return os.environ | {"PYTHONPATH": str(target)}


@pytest.mark.slow
def test_from_nothing_to_a_leaderboard(cli, tmp_path):
    for command in commands("From nothing to a leaderboard"):
        cli(*command[1:])
    with (tmp_path / "reports/dehaze/leaderboard.csv").open() as file:
        rows = {row["enhancer"]: row for row in csv.DictReader(file) if row["metric"] == "miou"}
    assert set(rows) == {"raw", "dehaze", "clahe"}
    assert rows["dehaze"]["verdict"] in {"helps", "hurts", "unclear"}
    assert rows["dehaze"]["mean"] != rows["raw"]["mean"]


def test_a_function(run):
    ran = run("A function")
    assert_arm(ran, "gamma", lambda image: 255 * (image / 255) ** 0.8)
    assert_arm(ran, "gamma-strong", lambda image: 255 * (image / 255) ** 0.5)


@pytest.mark.slow
def test_a_class(run):
    torch.save({"matrix": torch.tensor([[1.0, 1, 0], [0, 1, 0], [0, 0, 2]])}, "mixer.pth")
    assert_arm(run("A class"), "mixer", lambda image: image @ [[1, 0, 0], [1, 1, 0], [0, 0, 2]])


@pytest.mark.needs("uv")
def test_a_package(files_of, cli, image):
    files_of("A package")
    install, listing = commands("A package")
    assert "more-red" not in cli(*listing[1:])
    env = installed(install[-1])
    assert re.search(
        r"more-red +Multiplies the red channel\.\s+options: gain=2\.0", cli(*listing[1:], env=env)
    )
    write_image(Path("in.png"), image // 2)
    cli("enhance", "more-red", "in.png", "out.png", env=env)
    assert np.array_equal(read_image(Path("out.png")), image // 2 * [2, 1, 1])


@pytest.mark.slow
@pytest.mark.needs("uv")
def test_a_scaffolded_package_installs_and_passes_its_checks(write, cli):
    steps = cli("plugin", "new", "my-dehazer", "--form", "package").splitlines()[1:]
    env = installed(shlex.split(steps[0])[-1])
    assert cli(*steps[1].split()[1:], env=env).count("ok ") >= 7
    assert "my-dehazer" in cli(*steps[2].split()[1:], "--dry-run", env=env)


@pytest.mark.slow
def test_a_folder_of_outputs(project, run):
    for path in project.folder.glob("*/images/*.png"):
        write_image(Path("outputs/mine", path.parts[-3], f"{path.stem}_fake.png"), 255 - read_image(path))
    assert_arm(run("A folder of outputs"), "mine", lambda image: 255 - image)


@pytest.mark.needs("octave-cli")
def test_a_program(run):
    assert_arm(run("A program"), "stretch", lambda image: 255 * image / image.max(axis=(0, 1)))


@pytest.fixture
def seanet(files_of):
    """The example's network with random weights, and what it makes of an image."""
    files_of("A torch network")
    torch.manual_seed(0)
    network = runpy.run_path("seanet/models/seanet.py")["SeaNet"](8).eval()

    @torch.no_grad()
    def expected(image):
        given = torch.from_numpy(image / 127.5 - 1).float().permute(2, 0, 1)
        return 127.5 * (network(given).permute(1, 2, 0).numpy() + 1)

    return network, expected


@pytest.mark.slow
def test_a_torch_network(run, seanet):
    network, expected = seanet
    torch.save(network.state_dict(), "seanet/best.pth")
    assert_arm(run("A torch network"), "seanet", expected, levels=0.01)


@pytest.mark.slow
@pytest.mark.needs("onnx", "onnxruntime", "onnxscript")
def test_an_onnx_file(run, seanet, monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    network, expected = seanet
    free = [{2: torch.export.Dim.DYNAMIC, 3: torch.export.Dim.DYNAMIC}]
    torch.onnx.export(
        network, (torch.zeros(1, 3, 16, 24),), "seanet.onnx", dynamic_shapes=free, verbose=False
    )
    assert_arm(run("An ONNX file"), "seanet", expected, levels=0.01)


@pytest.mark.slow
def test_a_metric(run):
    assert_metric(run("A metric"), "red-share", lambda image: image[..., 0].mean() / image.mean() / 3)


@pytest.mark.slow
@pytest.mark.needs("octave-cli")
def test_a_program_as_a_metric(run):
    assert_metric(run("A program as a metric"), "spread", np.std)


@pytest.mark.slow
def test_a_model(run):
    scores = run("A model").scores
    assert scores["retrain", "raw", 0] != scores["retrain", "raw", 1]
    assert min(scores.values()) > 0.5


def test_a_detector(run):
    assert load_counts(run("A detector").study.trials[0].counts).scores()["map50"] > 0.3


def test_the_entries_for_published_methods_are_valid(project, write):
    keys = suite_keys("Published methods that are not built in")
    for entry in keys["enhancers"]:
        write(entry.get("weights") or f"{entry['path']}/image.png", "")
    names = [entry.name for entry in load_suite(project.write_suite(**keys)).enhancers]
    assert names == ["raw", "wf-diff", "hupe", "topal", "sguie", "ucolor", "tuda-inter"]
