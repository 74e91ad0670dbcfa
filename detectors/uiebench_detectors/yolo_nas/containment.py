"""Importing super-gradients without letting it take over the process."""

import atexit
import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from tempfile import TemporaryDirectory
from unittest.mock import patch

SWITCHES = {
    "CRASH_HANDLER": "FALSE",
    "UPLOAD_LOGS": "FALSE",
    "NO_ALBUMENTATIONS_UPDATE": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}


@contextmanager
def contained() -> Iterator[None]:
    """Turns off telemetry and update checks, and undoes the import's hold on streams, logs and warnings."""
    # These stay set, since onnxruntime may read its own later.
    os.environ.update(SWITCHES)
    root = logging.getLogger()
    with (
        TemporaryDirectory() as logs,
        patch.dict(os.environ, SUPER_GRADIENTS_LOG_DIR=logs),
        patch.object(root, "handlers", []),
        redirect_stdout(io.StringIO()),
        redirect_stderr(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
    ):
        level = root.level
        try:
            yield
        finally:
            for handler in root.handlers:
                handler.close()
            root.setLevel(level)
            if console := sys.modules.get("super_gradients.common.auto_logging.console_logging"):
                sink = console._console_sink
                atexit.unregister(sink._flush)
                # When collected, as at exit, its wrappers would put the streams that they saw back.
                del console.StdoutTee.__del__, console.StderrTee.__del__
            if loading := sys.modules.get("super_gradients.training.datasets.datasets_utils"):
                # Its data loader's locks, unused here, would be reported as leaks when a worker is killed.
                collate = loading.MultiScaleCollateFunction
                del collate._counter, collate._current_size, collate._lock
