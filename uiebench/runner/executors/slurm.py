"""Jobs on a Slurm cluster, submitted through submitit. Those that are ready together form an array."""

import asyncio
import os
import shutil
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import submitit
from submitit.core.utils import FailedJobError, FailedSubmissionError, pickle_load

from uiebench.errors import InputError, last_line
from uiebench.runner.executors import (
    ONE_THREAD,
    RETRIES,
    Needs,
    Result,
    WorkerLostError,
    unshared_store,
)
from uiebench.runner.executors.slurm_job import Heartbeat, Tethered
from uiebench.store.entries import Store
from uiebench.suite.schema import SlurmExecutor

_TICK_SECONDS = 1.0
_QUEUE_SECONDS = 30.0
"""Between questions to Slurm, whose controller serves everyone. Results are seen sooner, as files."""
_PATIENCE_SECONDS = 60.0
_TIME_LIMITS = 20
"""How often one job may run out of time, so that a model that keeps no checkpoints is not run for ever."""

_FINAL = frozenset({"CANCELLED", "DEADLINE", "OUT_OF_MEMORY", "TIMEOUT"})
"""States in which another try would end the same way, or is not wanted."""
_GONE = "UNKNOWN"
_ENDED = _FINAL | {"BOOT_FAIL", "COMPLETED", "FAILED", "NODE_FAIL", "PREEMPTED", _GONE}


@dataclass(eq=False)
class _Ticket:
    call: Callable[[], Any]
    needs: Needs
    retries: int
    answer: asyncio.Future[Any] = field(default_factory=asyncio.Future)
    job: Any = None
    """None while it waits to be submitted."""
    seemed_ended: bool = False


class Slurm:
    batch = (128, 512)

    def __init__(self, options: SlurmExecutor, store: Store) -> None:
        if missing := [name for name in ("sbatch", "squeue", "scancel", "srun") if not shutil.which(name)]:
            raise InputError(f"The executor 'slurm' finds no {missing[0]}. Run it on a cluster's login node.")
        self._options, self._store = options, store
        self.workers = options.parallel
        self._name = f"uiebench-{store.run_folder.name[:12]}"
        self._folder = store.run_folder / "slurm"
        self._heartbeat = Heartbeat(store.run_folder / "heartbeat")
        self._tickets: list[_Ticket] = []
        self._tending: asyncio.Future[None] | None = None

    def has_gpu(self) -> bool:
        return self._options.gpus

    async def run(self, call: Callable[[], Result], needs: Needs) -> Result:
        await asyncio.shield(self._checked)
        return await self._queued(_Ticket(call, needs, RETRIES))

    @cached_property
    def _checked(self) -> asyncio.Future[None]:
        self._heartbeat.start()
        return asyncio.ensure_future(self._check())

    async def _check(self) -> None:
        try:
            await self._queued(_Ticket(os.getpid, Needs(), retries=0))
        except WorkerLostError as error:
            # A job that cannot reach the store leaves not even a log there.
            if any(self._folder.glob("*_log.*")):
                raise InputError(f"A first, empty job ended with {error}.") from None
            raise unshared_store(self._store, "A Slurm job") from None

    async def _queued(self, ticket: _Ticket) -> Any:
        self._tickets.append(ticket)
        if self._tending is None or self._tending.done():
            self._tending = asyncio.ensure_future(self._tend())
        return await ticket.answer

    async def _tend(self) -> None:
        asked_at, queue_is_full = time.monotonic(), False
        try:
            while self._tickets:
                await asyncio.sleep(_TICK_SECONDS)
                self._collect()
                if time.monotonic() - asked_at > _QUEUE_SECONDS:
                    await self._notice_losses()
                    asked_at, queue_is_full = time.monotonic(), False
                queue_is_full = queue_is_full or not await self._submit_waiting()
                await self._forget_answered()
        except Exception as error:
            for ticket in self._open():
                ticket.answer.set_exception(error)

    def _open(self) -> list[_Ticket]:
        return [ticket for ticket in self._tickets if not ticket.answer.done()]

    def _collect(self) -> None:
        for ticket in self._open():
            if ticket.job and ticket.job.paths.result_pickle.exists():
                outcome, value = pickle_load(ticket.job.paths.result_pickle)
                if outcome == "success":
                    ticket.answer.set_result(value)
                else:
                    ticket.answer.set_exception(WorkerLostError(last_line(value)))
                ticket.job.paths.submitted_pickle.unlink()
                ticket.job.paths.result_pickle.unlink()

    async def _notice_losses(self) -> None:
        """Asks squeue, since submitit's own sacct works only where accounting is set up."""
        asked = await asyncio.to_thread(
            _slurm,
            "squeue",
            f"--name={self._name}",
            "--states=all",
            "--array",
            "--noheader",
            "--format=%i %T",
        )
        if asked.returncode:
            return  # The controller is busy or restarting, and jobs outlive that.
        states = dict(line.split() for line in asked.stdout.splitlines())
        for ticket in (each for each in self._open() if each.job):
            state = states.get(ticket.job.job_id, _GONE)
            # Twice, because a result can take a while to show on a network file system.
            is_lost = ticket.seemed_ended and state in _ENDED
            ticket.seemed_ended = state in _ENDED and not is_lost
            if is_lost and ticket.retries and state not in _FINAL:
                ticket.job, ticket.retries = None, ticket.retries - 1
            elif is_lost:
                said = last_line(ticket.job.stderr() or "")
                ticket.answer.set_exception(WorkerLostError(f"Slurm state {state}" + (said and f" ({said})")))

    async def _submit_waiting(self) -> bool:
        """False if Slurm takes no more for now."""
        waiting: dict[Needs, list[_Ticket]] = defaultdict(list)
        for ticket in self._open():
            if ticket.job is None and len(waiting[ticket.needs]) < self._options.parallel:
                waiting[ticket.needs].append(ticket)
        for needs, tickets in waiting.items():
            try:
                jobs = await asyncio.to_thread(self._submit, [ticket.call for ticket in tickets], needs)
            except (FailedJobError, FailedSubmissionError) as error:
                if any(ticket.job for ticket in self._open()):
                    return False  # Sites limit how many jobs one user may have queued.
                raise InputError(f"Slurm refused a job: {last_line(str(error))}") from None
            for ticket, job in zip(tickets, jobs, strict=True):
                ticket.job = job
        return True

    def _submit(self, calls: list[Callable[[], Any]], needs: Needs) -> list[Any]:
        options = self._options
        submitter = submitit.SlurmExecutor(self._folder, max_num_timeout=_TIME_LIMITS)
        submitter.update_parameters(
            job_name=self._name,
            partition=options.partition,
            time=options.minutes,
            mem=options.memory_gb and f"{options.memory_gb}G",
            cpus_per_task=needs.cpus,
            srun_args=[f"--cpus-per-task={needs.cpus}"],  # Some versions' srun does not inherit it.
            gres="gpu:1" if needs.gpu else None,
            array_parallelism=options.parallel,
            signal_delay_s=15,  # Only to requeue: checkpoints are taken all along.
            wckey=None,
            setup=[f"export {name}={value}" for name, value in ONE_THREAD.items()],
            additional_parameters={"requeue": True, **options.sbatch},
        )
        tethered = [Tethered(call, self._heartbeat.path, _PATIENCE_SECONDS) for call in calls]
        with _outside_any_job():
            return submitter.submit_array(tethered)

    async def _forget_answered(self) -> None:
        unwanted = [each.job.job_id for each in self._tickets if each.job and each.answer.cancelled()]
        self._tickets = self._open()
        if unwanted:
            await asyncio.to_thread(_slurm, "scancel", *unwanted)

    def close(self) -> None:
        if self._heartbeat.is_alive():
            self._heartbeat.stop()
            _slurm("scancel", f"--name={self._name}")


@contextmanager
def _outside_any_job() -> Iterator[None]:
    """If the command is itself a Slurm job, its jobs would inherit its memory and its binding to cores."""
    inherited = [name for name in os.environ if name.startswith("SLURM_") and "SLURM_CONF" not in name]
    hidden = {name: os.environ.pop(name) for name in inherited if "SLURM_JOB_ID" in inherited}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _slurm(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, check=False)
