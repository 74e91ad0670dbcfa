"""Running another program: from a list of arguments, with a time limit, and with a log."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO
from uuid import uuid4

from uiebench.errors import InputError
from uiebench.processes import dies_with_this_process, kill_marked, new_mark

PLACEHOLDER = re.compile(r"\{(input|output|input_dir|output_dir)\}")
_BYTES_SHOWN = 600


def executable(name: str, directory: Path) -> str | None:
    """Links are kept as they are, because an environment's Python is a link that knows where it lies."""
    name = os.path.expanduser(os.path.expandvars(name))  # noqa: PTH111 (Path's raises)
    found = shutil.which(directory / name if Path(name).name != name else name)
    return found and str(Path(found).absolute())


@dataclass(frozen=True)
class Program:
    arguments: Sequence[str]
    directory: Path
    """Where it runs."""
    environment: Mapping[str, str]
    """Beside the inherited variables."""
    logs: Path

    @cached_property
    def log(self) -> Path:
        """One for each worker, so that the lines of two runs never mix."""
        name = Path(self.arguments[0]).name
        return self.logs / f"{time.strftime('%Y%m%d-%H%M%S')}-{name}-{uuid4().hex[:6]}.log"

    def run(self, places: Mapping[str, Path], seconds: float, stdout: IO[bytes] | None = None) -> None:
        """Runs it with its placeholders filled in. What it prints goes to the log, and also to `stdout`."""
        command = self._command(places)
        with self._opened_log() as log:
            log.write(f"\n$ {shlex.join(command)}\n".encode(errors="replace"))
            start = log.tell()
            problem = self._wait(command, seconds, stdout or log, log)
            if stdout:
                stdout.seek(0)
                shutil.copyfileobj(stdout, log)
            if problem:
                log.seek(max(start, log.seek(0, os.SEEK_END) - _BYTES_SHOWN))
                printed = " ".join(log.read().decode(errors="replace").split())
                raise self.failure(problem + (f" It ended with: {printed}" if printed else ""))

    def failure(self, problem: str) -> InputError:
        return InputError(f"{self.arguments[0]} {problem} (The log is {self.log}.)")

    def _command(self, places: Mapping[str, Path]) -> list[str]:
        name, *rest = self.arguments
        if not (program := executable(name, self.directory)):
            advice = (
                "Give each argument as an item of its own: `run` never goes through a shell."
                if " " in name
                else f"It must be executable, and on the PATH or named by its path from {self.directory}."
            )
            raise InputError(f"There is no program '{name}'. {advice}")
        rest = [str(Path.home()) + each[1:] if each.startswith("~/") else each for each in rest]
        return [program, *(PLACEHOLDER.sub(lambda match: str(places[match[1]]), each) for each in rest)]

    def _opened_log(self) -> IO[bytes]:
        try:
            self.logs.mkdir(parents=True, exist_ok=True)
            return self.log.open("a+b", buffering=0)
        except OSError as error:
            raise InputError(
                f"Cannot write a log in {self.logs} ({error.strerror}). Name another folder as `logs`."
            ) from None

    def _wait(self, command: list[str], seconds: float, stdout: IO[bytes], stderr: IO[bytes]) -> str:
        """What went wrong, if anything did."""
        mark = new_mark()
        try:
            process = subprocess.Popen(
                command,
                cwd=self.directory,
                env={**os.environ, **self.environment, **dies_with_this_process(), **mark},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            return f"could not start: {getattr(error, 'strerror', error)}."
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            return f"was stopped after {seconds:g} seconds. If it needs longer, raise `timeout`."
        finally:
            if process.returncode is None:
                kill_marked(mark)
                process.kill()  # It may have cleared its environment.
                process.wait()
        if status < 0:
            return f"was killed by signal {-status} ({signal.strsignal(-status)})."
        return f"exited with status {status}." if status else ""
