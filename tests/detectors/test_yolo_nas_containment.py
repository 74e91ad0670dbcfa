import os
import subprocess
import sys

import pytest

SCRIPT = """
import logging, os, sys, warnings

def state():
    root = logging.getLogger()
    return sys.stdout, sys.stderr, sys.excepthook, root.level, list(root.handlers), list(warnings.filters)

import uiebench_detectors.training
before, contacts, reaching_out = state(), [], ("socket.connect", "socket.getaddrinfo")
sys.addaudithook(lambda event, _: event in reaching_out and contacts.append(event))
import uiebench_detectors.yolo_nas.model
assert "super_gradients" in sys.modules
assert state() == before
assert not contacts
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
print("still mine")
"""


@pytest.mark.slow
@pytest.mark.needs("super_gradients")
def test_importing_leaves_streams_logs_home_and_the_network_alone(tmp_path):
    home = {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
    ran = subprocess.run(
        [sys.executable, "-c", SCRIPT], env=os.environ | home, cwd=tmp_path, capture_output=True, text=True
    )
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "still mine\n", "")
    assert [path for path in tmp_path.iterdir() if not path.name.startswith(".")] == []


IN_A_KILLED_WORKER = """
from uiebench.runner.executors.local import Pool

pool = Pool(1)
pool.submit(exec, "import uiebench_detectors.yolo_nas.model", {}).result()
pool.shutdown(kill_workers=True)
"""


@pytest.mark.slow
@pytest.mark.needs("super_gradients")
def test_a_worker_that_imported_it_ends_with_no_warning_of_leaks():
    ran = subprocess.run([sys.executable, "-c", IN_A_KILLED_WORKER], capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")
