"""Work that goes on when whoever reads its output, such as `head`, has gone."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Thread

_END = b"\0end of uiebench's output\0"
_WHOLE_PIPE = 1 << 20


@contextmanager
def outliving_the_reader() -> Iterator[None]:
    """Workers and their programs write to the same pipe, so it is the pipe that must stay open."""
    by_pipe: dict[int, list[int]] = {}
    for descriptor in (1, 2):
        if stat.S_ISFIFO((status := os.fstat(descriptor)).st_mode):
            by_pipe.setdefault(status.st_ino, []).append(descriptor)
    with ExitStack() as stack:
        for descriptors in by_pipe.values():
            stack.enter_context(_relayed(descriptors))
        yield


@contextmanager
def _relayed(descriptors: list[int]) -> Iterator[None]:
    (source, sink), target = os.pipe(), os.dup(descriptors[0])

    def relay() -> None:
        end = b""
        while not end:
            text, end, _ = os.read(source, _WHOLE_PIPE).partition(_END)
            try:
                while text:
                    text = text[os.write(target, text) :]
            except OSError:
                with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                    os.dup2(nowhere.fileno(), target)

    (thread := Thread(target=relay, daemon=True)).start()
    for descriptor in descriptors:
        os.dup2(sink, descriptor)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.write(sink, _END)
        thread.join()
        for descriptor in descriptors:
            os.dup2(target, descriptor)
        for each in (source, sink, target):
            os.close(each)
