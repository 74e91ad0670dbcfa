"""This machine's GPUs."""

import os
import shutil
import subprocess
import sys
from importlib import metadata

from uiebench.errors import last_line
from uiebench.store.entries import Store

_QUESTION = """
import torch
from uiebench.training.torch_support import has_kernels
torch.cuda.init()
print("usable", *filter(has_kernels, range(torch.cuda.device_count())), "of", torch.cuda.device_count())
"""


def usable_gpus(store: Store) -> list[str]:
    """The devices that torch can use. Asking it takes seconds, so a yes for all of them is remembered."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible in ("", "-1") or not (cards := _cards("uuid,driver_version")):
        return []
    ledger, key = store.ledger("gpus", list[int]), store.keys.of(cards, visible, metadata.version("torch"))
    if (usable := ledger.rows.get(key)) is None:
        usable, problem = _ask_torch()
        if problem:
            print(
                f"nvidia-smi sees {', '.join(gpu_names())}, but torch {metadata.version('torch')} can use "
                f"{len(usable) or 'none'} of them: {problem} See docs/install.md for other builds of torch.",
                file=sys.stderr,
            )
        else:
            ledger.add({key: usable})
    return [visible.split(",")[index] if visible else str(index) for index in usable]


def _ask_torch() -> tuple[list[int], str]:
    """The devices that work, and what is wrong with any other."""
    done = _run(sys.executable, "-P", "-c", _QUESTION)
    if done.returncode:
        return [], (last_line(done.stderr) or "asking it ended in a crash").rstrip(".") + "."
    _, *usable, _, count = last_line(done.stdout).split()
    problem = "" if usable and len(usable) == int(count) else "this build has no code for such a card."
    return list(map(int, usable)), problem


def gpu_names() -> list[str]:
    return _cards("name")


def _cards(fields: str) -> list[str]:
    if not shutil.which("nvidia-smi"):
        return []
    done = _run("nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader")
    return [] if done.returncode else done.stdout.strip().splitlines()


def _run(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, check=False)
