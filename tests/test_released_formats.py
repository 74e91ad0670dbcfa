"""What users stored with a release still opens.

`released/02e98c4.zip` is a folder in which that commit ran `uiebench run suite.yaml --out results` on
generated images, with its store. Only the figures and the store's list of file digests are left out. It must
never be made again by later code.
"""

import json
import shutil
from pathlib import Path

import pytest

import uiebench
from uiebench.results import read_table


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("released") / "02e98c4.zip", tmp_path)
    return tmp_path


def weights_in(folder):
    return {path: path.read_bytes() for path in folder.glob(".uiebench/weights/*/weights.safetensors")}


def test_report_redraws_the_results(released, cli):
    before = (released / "results/leaderboard.csv").read_bytes()
    for name in ("index.html", "leaderboard.md"):
        (released / "results" / name).unlink()
    cli("report", "results")
    assert "-13.43" in (released / "results/leaderboard.md").read_text()
    assert "97.54" in (released / "results/index.html").read_text()
    assert (released / "results/leaderboard.csv").read_bytes() == before


def test_the_suite_runs_on_the_store_and_its_weights_load_and_stay(released):
    weights, old = weights_in(released), read_table(released / "results", "scores.csv")
    assert len(weights) == 2
    model = {"use": "unet", "encoder": "test_efficientnet", "decoder_channels": 16, "size": 32, "steps": 0}
    fixed = (model | {"name": path.parent.name, "weights": str(path)} for path in weights)
    models = "".join(f"  - {json.dumps(each)}\n" for each in fixed)
    suite = released / "suite.yaml"
    suite.write_text(suite.read_text().replace("models:\n", f"models:\n{models}"))
    results = uiebench.run(suite, out=released / "results")
    assert not results.failures
    assert weights.items() <= weights_in(released).items()
    loaded = results.scores.query("metric == 'miou' and model != 'unet'")
    assert sorted(loaded["value"]) == pytest.approx(sorted(old.query("metric == 'miou'")["value"]), abs=2e-3)
