"""Showing what `run --dry-run` found."""

import math
from datetime import timedelta

from rich.console import Console
from rich.filesize import decimal
from rich.table import Column, Table

from uiebench.errors import InputError
from uiebench.runner.estimate import Estimate


def print_estimate(estimate: Estimate, console: Console) -> None:
    amounts = (Column(title, justify="right", no_wrap=True) for title in ("cached", "to do", "time", "disk"))
    table = Table(Column("job", overflow="fold"), *amounts, box=None)
    for line in estimate.lines:
        left = line.total - line.cached
        cost = (_duration(line.seconds) if left else "", decimal(line.disk) if line.disk else "")
        table.add_row(line.job, str(line.cached), f"{left} {line.unit}", *cost)
    console.print(table)
    for line in estimate.lines:
        if line.problem:
            console.print(f"Would fail: {line.job}: {line.problem}", soft_wrap=True)
    if all(line.total == line.cached for line in estimate.lines):
        console.print("Everything is cached.")
        return
    known = [line.seconds for line in estimate.lines if not math.isnan(line.seconds)]
    unknown = ", and more for the jobs marked ?" if len(known) < len(estimate.lines) else ""
    disk = sum(line.disk for line in estimate.lines)
    room = min(estimate.free_bytes, estimate.cache_limit or estimate.free_bytes)
    console.print(
        f"Time: about {_duration(sum(known) / estimate.workers)} on {estimate.workers} workers{unknown}."
    )
    console.print(f"Disk: about {decimal(disk)}, of {decimal(room)} available.")
    if estimate.refusal:
        raise InputError(estimate.refusal)
    if estimate.takes_turns:
        console.print(
            "To save space, enhancers would take turns, "
            "and each one's images would be deleted once it is tested."
        )


def _duration(seconds: float) -> str:
    return "?" if math.isnan(seconds) else str(timedelta(seconds=math.ceil(seconds)))
