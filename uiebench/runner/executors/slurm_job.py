"""What a Slurm job does besides its work: it goes back to the queue when told, and ends with its run."""

import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from submitit import JobEnvironment
from submitit.core.utils import UncompletedJobError
from submitit.helpers import DelayedSubmission

from uiebench.processes import exit_with_children


class Heartbeat(threading.Thread):
    """Touches a file for as long as the command lives. Slurm knows nothing of that."""

    def __init__(self, path: Path) -> None:
        super().__init__(daemon=True)
        self.path, self._stopping = path, threading.Event()

    def run(self) -> None:
        while True:
            with suppress(OSError):
                self.path.touch()
            if self._stopping.wait(1):
                return

    def stop(self) -> None:
        self._stopping.set()
        self.join()


@dataclass(frozen=True)
class Tethered:
    call: Callable[[], Any]
    heartbeat: Path
    patience: float
    """Seconds without a heartbeat after which the job ends."""

    def __call__(self) -> Any:
        threading.Thread(target=self._die_with_command, daemon=True).start()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # submitit ignores it, which delays `scancel`.
        warning = signal.Signals[f"SIG{JobEnvironment.USR_SIG}"]
        signal.signal(warning, partial(_requeue, signal.getsignal(warning)))
        return self.call()

    def checkpoint(self) -> DelayedSubmission:
        """What submitit requeues: the same job, which finds its own checkpoint in the store."""
        return DelayedSubmission(self)

    def _die_with_command(self) -> None:
        last = None
        while (beat := self._last_beat()) != last:  # Compares no clocks, which differ between machines.
            last = beat
            time.sleep(self.patience)
        exit_with_children()

    def _last_beat(self) -> int | None:
        try:
            with self.heartbeat.open() as file:  # Opening makes NFS ask its server.
                return os.fstat(file.fileno()).st_mtime_ns
        except OSError:
            return None


def _requeue(submitits_handler: Any, *arguments: Any) -> None:
    """submitit's handler raises, and the job that it interrupts would report that as its own failure."""
    with suppress(UncompletedJobError):  # Out of requeues: it may still finish within the limit.
        try:
            submitits_handler(*arguments)
        except SystemExit:
            exit_with_children()
