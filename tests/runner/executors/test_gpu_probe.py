"""Finding usable GPUs, with a stand-in for nvidia-smi and for torch."""

import os

import pytest

from uiebench.runner.executors.gpus import usable_gpus
from uiebench.store.entries import Store

TORCH = """
import os, sys
from unittest.mock import MagicMock

def init():
    if os.environ["CARDS"] == "down":
        raise RuntimeError("CUDA driver initialization failed")

def ones(count, device):
    problem = os.environ["CARDS"].split()[int(device[5:])]
    if problem != "good":
        raise RuntimeError({"old": "no kernel image is available", "full": "out of memory"}[problem])
    return MagicMock()

sys.modules["torch"] = MagicMock(ones=ones, **{"cuda.init": init, "cuda.device_count.return_value": 2})
"""


@pytest.fixture
def probe(tmp_path, write, monkeypatch, capsys):
    write("fake/torch.py", TORCH)
    write("fake/nvidia-smi", "#!/bin/sh\necho Tesla V100; echo A100").chmod(0o755)
    for variable in ("PATH", "PYTHONPATH"):
        monkeypatch.setenv(variable, str(tmp_path / "fake"), prepend=os.pathsep)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")

    def probe(cards):
        monkeypatch.setenv("CARDS", cards)
        with Store(tmp_path / "store") as store:
            return usable_gpus(store), capsys.readouterr().err

    return probe


def test_only_a_success_is_remembered_and_a_card_that_torch_cannot_use_is_named(probe):
    for cards, usable, said in [
        ("down", [], "driver initialization failed"),
        ("old good", ["5"], "no code for"),
    ]:
        found, message = probe(cards)
        assert found == usable
        assert "Tesla V100" in message
        assert said in message
    assert probe("full good") == probe("down") == (["3", "5"], "")
