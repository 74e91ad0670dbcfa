"""Opening an ONNX file in ONNX Runtime, which needs no torch."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from uiebench.errors import InputError, abbreviated_list

FLOAT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(double)": np.float64}


def open_onnx(path: Path, device: str, threads: int) -> Any:
    """A session whose only input is a batch of floating-point images."""
    # Unless this is set before it is imported, the runtime reports to its makers.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime as runtime

    runtime.disable_telemetry_events()
    provider = "CUDAExecutionProvider" if device == "cuda" else "CPUExecutionProvider"
    if provider not in runtime.get_available_providers():
        raise InputError("`device: cuda` needs onnxruntime-gpu in place of onnxruntime.")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads  # It would take every core, in every worker.
    options.log_severity_level = 4  # Errors are raised as well as logged.
    try:
        session = runtime.InferenceSession(path, options, [provider])
    except Exception as error:  # Its errors have no other base in common.
        raise InputError(f"{path}: cannot load it as an ONNX file ({error}).") from None
    inputs = session.get_inputs()
    if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type not in FLOAT_TYPES:
        taken = abbreviated_list(f"{each.name}, a {each.type} of shape {each.shape}" for each in inputs)
        raise InputError(f"{path} must take one batch of floating-point images. It takes {taken}.")
    return session
