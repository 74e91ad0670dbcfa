"""Real Ray clusters on 127.0.0.1."""

import secrets
import sys
from contextlib import closing, suppress

import psutil
import pytest

from tests.project import TINY_FPN, is_running, until
from uiebench import InputError
from uiebench.runner.executors.ray_node import LoopbackNode

pytestmark = [pytest.mark.needs("ray"), pytest.mark.slow]


@pytest.fixture(scope="module", autouse=True)
def token():
    """Keeps Ray from making a token in the home folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
        yield


@pytest.fixture(scope="module")
def head(token):
    with closing(LoopbackNode(cpus=1)) as node:
        yield node


def family(pid):
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def test_killing_a_node_mid_run_changes_no_score(project, gate, head, background):
    keys = {"enhancers": ["held"], "protocol": ["retrain", "frozen"]}
    expected = project.run(cache=project.folder / "local", **keys)
    gate.shut()
    with closing(LoopbackNode(cpus=1, join=head.address)) as second:
        running = background(project.run, executor={"use": "ray", "address": head.address}, **keys)
        workers = gate.next_worker(), gate.next_worker()
        doomed = family(second.process.pid)
        assert sum(worker in doomed for worker in workers) == 1
        for process in doomed:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        gate.open()
        ran = running.result(timeout=300)
    assert ran.study.failures == ()
    assert len(ran.scores) == 8
    assert ran.scores == expected.scores
    assert ran.study.quality.entropy.equals(expected.study.quality.entropy)


def test_torch_trains_the_same_weights_as_on_this_machine(project, head):
    keys = {"models": [TINY_FPN | {"steps": 4}], "seeds": 1}
    (local,) = project.run(cache=project.folder / "local", **keys).tests
    (remote,) = project.run(executor={"use": "ray", "address": head.address}, **keys).tests
    assert remote.parts[0].fit.weights.read_bytes() == local.parts[0].fit.weights.read_bytes()


def test_a_job_that_always_crashes_fails_alone(project, head):
    project.plugin(
        "faulty.py", 'import os\n@uiebench.enhancer("aborts")\ndef aborts(image):\n    os.abort()\n'
    )
    ran = project.run(executor={"use": "ray", "address": head.address}, enhancers=["aborts"], seeds=1)
    (failure,) = ran.study.failures
    assert "WorkerCrashedError" in failure.message
    assert list(ran.scores) == [("retrain", "raw", 0)]


def test_a_gpu_that_no_node_has_is_refused_and_not_waited_for(project, head):
    with pytest.raises(InputError, match="no node of the Ray cluster has a GPU"):
        project.run(
            executor={"use": "ray", "address": head.address}, models=[{"use": "colours", "device": "cuda"}]
        )


def test_a_store_that_a_node_cannot_see_stops_the_run_at_the_start(project, head, own_tmpfs):
    hidden = project.folder / "unshared"
    project.write_suite(executor={"use": "ray", "address": head.address})
    launcher = (*own_tmpfs(hidden, "size=1m"), sys.executable, "-m", "uiebench")
    said = project.finish(project.start("run", "suite.yaml", "--cache", hidden, launcher=launcher), 2)
    assert "The Ray node 127.0.0.1 cannot write to the store" in said


def test_a_local_cluster_keeps_to_loopback_and_dies_with_the_command(project, gate):
    project.write_suite(enhancers=["held"], models=[])
    gate.shut()
    command = project.start("run", "suite.yaml", "--executor", "ray")
    worker, processes = gate.next_worker(), family(command.pid)
    assert worker in processes
    assert worker.environ()["RAY_USAGE_STATS_ENABLED"] == "0"
    programs, addresses = [], []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            programs += process.cmdline()
            addresses += [
                end.ip for each in process.net_connections() for end in (each.laddr, each.raddr) if end
            ]
    assert any(word.endswith("gcs_server") for word in programs)
    # It would ask cloud metadata services, even with the dashboard off.
    assert not any(word.endswith("dashboard.py") for word in programs)
    assert {each.removeprefix("::ffff:") for each in addresses} == {"127.0.0.1"}

    command.kill()
    until(lambda: not any(map(is_running, processes)))
