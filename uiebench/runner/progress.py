"""Progress: bars on a terminal, plain lines elsewhere."""

import time
from collections import Counter
from collections.abc import Collection, Mapping
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn

_SECONDS_BETWEEN_LINES = 30


class Stages:
    """How much of each stage of a run there is, and how much is done."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._total: Counter[str] = Counter()
        self._done: Counter[str] = Counter()
        self._started: dict[str, float] = {}
        self._printed: dict[str, tuple[float, float]] = {}
        self._bar_ids: dict[str, TaskID] = {}
        columns = (
            TextColumn("{task.description:<10}"),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.fields[left]}"),
        )
        self._bars = Progress(*columns, console=console, auto_refresh=False)

    def expect(self, stage: str, units: int) -> None:
        self._total[stage] += units

    def finish(self, stage: str, units: int) -> None:
        self._done[stage] += units

    def say(self, sentence: str) -> None:
        self._console.print(sentence, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def show(
        self, running: Mapping[str, float], stalled: Collection[str] = (), *, final: bool = False
    ) -> None:
        """`running` holds the units done so far by unfinished jobs. A `stalled` stage promises no end."""
        now = time.monotonic()
        for stage, total in self._total.items():
            if total and (stage in running or self._done[stage]):
                done = min(total, self._done[stage] + running.get(stage, 0))
                spent = now - self._started.setdefault(stage, now)
                left = (
                    f"{timedelta(seconds=round(spent * (total - done) / done))} left"
                    if min(1, total / 100) <= done < total and spent > 2 and stage not in stalled
                    else ""
                )
                if self._console.is_terminal:
                    self._draw(stage, done, total, left)
                else:
                    self._print(stage, done, total, left, due=final or done == total)
        if final and self._bar_ids:
            self._bars.stop()

    def _draw(self, stage: str, done: float, total: int, left: str) -> None:
        if stage not in self._bar_ids:
            self._bars.start()
            self._bar_ids[stage] = self._bars.add_task(stage, left="")
        self._bars.update(self._bar_ids[stage], completed=done, total=total, left=left, refresh=True)

    def _print(self, stage: str, done: float, total: int, left: str, *, due: bool) -> None:
        now = time.monotonic()
        when, shown = self._printed.setdefault(stage, (now, -1))
        if done != shown and (due or now - when > _SECONDS_BETWEEN_LINES):
            self._console.print(
                f"{stage}: {int(done)}/{total}" + (f", {left}" if left else ""), highlight=False
            )
            self._printed[stage] = now, done
