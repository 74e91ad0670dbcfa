"""A real Slurm of one node on 127.0.0.1."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from tests.conftest import absent
from tests.project import TINY_FPN, is_running, until
from uiebench import InputError

pytestmark = [pytest.mark.needs("submitit", "slurmctld", "slurmd", "sbatch", "munged"), pytest.mark.slow]

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
ProctrackType=proctrack/linuxproc
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=ordinary Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2
"""
QUICK = {"_TICK_SECONDS": 0.2, "_QUEUE_SECONDS": 1, "_PATIENCE_SECONDS": 5}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def jobs(states, field="%i"):
    return output("squeue", "--noheader", "--array", f"--states={states}", f"--format={field}").split()


def job_of(worker):
    """The bare number of an array's last job would name the whole array."""
    known = worker.environ()
    name = "{SLURM_ARRAY_JOB_ID}_{SLURM_ARRAY_TASK_ID}" if "SLURM_ARRAY_JOB_ID" in known else "{SLURM_JOB_ID}"
    return name.format(**known)


@pytest.fixture(scope="module", autouse=True)
def daemons():
    if os.geteuid():
        absent("Slurm's daemons need root")
    with ExitStack() as stack:
        patch, started = stack.enter_context(pytest.MonkeyPatch.context()), []
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))

        def start(*command):
            # The daemons listen on the address of the host's name, so they are given another name.
            named = ("unshare", "--uts", "sh", "-c", 'hostname localhost && exec "$@"', "sh")
            started.append(subprocess.Popen([*named, *command], stderr=subprocess.DEVNULL))
            stack.callback(started[-1].wait)
            stack.callback(started[-1].terminate)

        (folder / "key").touch(0o600)
        (folder / "key").write_bytes(secrets.token_bytes(64))
        files = {"key-file": "key", "socket": "munge.socket", "pid-file": "munge.pid", "seed-file": "seed"}
        start(
            "munged", "--foreground", "--force", *(f"--{key}={folder / name}" for key, name in files.items())
        )
        until((folder / "munge.socket").exists, 60)
        (folder / "slurm.conf").write_text(
            CONFIGURATION.format(folder=folder, ports=[free_port(), free_port()])
        )
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        for name, value in QUICK.items():
            patch.setattr(f"uiebench.runner.executors.slurm.{name}", value)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        until(lambda: output("sinfo", "--noheader", "--format=%T") == "idle", 60)
        listening = {each.laddr.ip for one in started for each in psutil.Process(one.pid).net_connections()}
        assert listening == {"127.0.0.1"}
        yield
        output("scancel", "--user=root")
        until(lambda: not jobs("PD,R,CG"), 90)


def start(project, *arguments, before=()):
    """The command, asking Slurm as often as a test can bear."""
    code = (
        "from uiebench import cli; from uiebench.runner.executors import slurm;"
        f"vars(slurm).update({QUICK}); cli.main()"
    )
    return project.start("run", "suite.yaml", *arguments, launcher=(*before, sys.executable, "-c", code))


def test_preemption_a_time_limit_and_a_killed_job_change_no_score(project, gate, background):
    # The two images of spot checks get a job of their own, and this test follows a single job.
    project.dataset["limit"] = 1
    expected = project.run(cache=project.folder / "local", enhancers=["held"])
    gate.shut()
    running = background(project.run, executor="slurm", enhancers=["held"])

    def held_job():
        worker = gate.next_worker()
        return worker, job_of(worker), worker.environ().get("SLURM_RESTART_COUNT")

    _, job, restarts = held_job()
    assert restarts is None
    assert output("sbatch", "--partition=urgent", "--cpus-per-task=2", "--output=/dev/null", "--wrap=true")
    assert held_job()[1:] == (job, "1")
    output("scancel", "--signal=USR2", job)  # What Slurm sends before the time limit.
    worker, *again = held_job()
    assert again == [job, "2"]
    worker.kill()
    assert held_job()[1] != job
    gate.open()

    ran = running.result(timeout=300)
    assert ran.study.failures == ()
    assert len(ran.scores) == 4
    assert ran.scores == expected.scores
    assert any("_" in each for each in jobs("all")), "no job was part of an array"


def test_torch_trains_the_same_weights_as_on_this_machine(project):
    keys = {"models": [TINY_FPN | {"steps": 4}], "seeds": 1}
    (local,) = project.run(cache=project.folder / "local", **keys).tests
    (remote,) = project.run(executor="slurm", **keys).tests
    assert remote.parts[0].fit.weights.read_bytes() == local.parts[0].fit.weights.read_bytes()


def test_a_job_that_its_user_cancels_fails_and_is_not_submitted_again(project, gate, background):
    gate.shut()
    running = background(project.run, executor="slurm", enhancers=["held"], models=[])
    output("scancel", job_of(gate.next_worker()))
    study = running.result(timeout=300).study
    assert "Slurm state CANCELLED" in study.failures[0].message
    assert set(study.quality.enhancer) == {"raw"}


@pytest.mark.parametrize(("signal", "status"), [(2, 130), (9, -9)])
def test_no_job_outlives_the_command(project, gate, signal, status):
    project.run(models=[])
    project.write_suite(executor="slurm", enhancers=["held"], models=[])
    gate.shut()
    command = start(project)
    worker = gate.next_worker()
    command.send_signal(signal)
    project.finish(command, status)
    until(lambda: not is_running(worker) and not jobs("PD,R,CG"))


def test_what_sbatch_refuses_is_said(project):
    with pytest.raises(InputError, match=r"Slurm refused a job: .*Invalid partition"):
        project.run(executor={"use": "slurm", "partition": "absent"})


def test_a_store_that_jobs_cannot_see_stops_the_run_at_the_start(project, own_tmpfs):
    hidden = project.folder / "unshared"
    project.write_suite(executor="slurm")
    command = start(project, "--cache", hidden, before=own_tmpfs(hidden, "size=1m"))
    assert "A Slurm job cannot write to the store" in project.finish(command, 2)
