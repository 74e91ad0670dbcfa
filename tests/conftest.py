import os
import shutil
import signal
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

pytest_plugins = ["tests.project"]

SHARED = (Path(__file__).resolve().parents[2] / "shared").resolve()

# A background job ignores Ctrl-C, and so would the commands that the tests start and interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# No test may reach the real hosts of weights or datasets. Those of downloads start a server of their own.
os.environ["UIEBENCH_OFFLINE"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def absent(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and shutil.which("nvidia-smi") is None:
        pytest.skip("there is no CUDA GPU")
    for marker in item.iter_markers("needs"):
        for name in marker.args:
            if shutil.which(name) is None and find_spec(name) is None:
                absent(f"{name} is not installed")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and reference outputs beside the checkout."""
    if not SHARED.is_dir():
        absent("../shared is absent")
    return SHARED


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture
def image():
    return np.random.default_rng(0).integers(256, size=(21, 30, 3), dtype=np.uint8)
