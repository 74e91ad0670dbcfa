"""Worker processes that never outlive the command that started them."""

import os
import signal
import threading
import time
from contextlib import suppress
from typing import NoReturn

import psutil


def follow(parent: int) -> None:
    """Leaves Ctrl-C to the parent, and ends this process if the parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        exit_with_children()

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def exit_with_children() -> NoReturn:
    """Ends this process at once, and every program that it started."""
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os._exit(1)
