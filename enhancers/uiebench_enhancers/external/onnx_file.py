"""`onnx`: an image-to-image network in an ONNX file, run by ONNX Runtime."""

import os
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from uiebench.errors import InputError, abbreviated_list
from uiebench.images import Image, size_of
from uiebench.options import Count, InputSize, Weights
from uiebench_enhancers.learned.weights import fetch_weights
from uiebench_enhancers.learned.wrapper import Wrapper

_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(double)": np.float64}
_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


class OnnxFile(Wrapper):
    """Runs a graph with one input, N x 3 x H x W or N x H x W x 3, as `Wrapper` does.

    Parameters
    ----------
    weights
        The ONNX file.
    output
        Which result to take from a graph that has several: an index or a name.
    """

    def __init__(
        self,
        *,
        weights: Weights,
        output: int | str | None = None,
        value_range: tuple[float, float] = (0, 1),
        output_range: tuple[float, float] | None = None,
        channels: Literal["rgb", "bgr"] = "rgb",
        multiple: Count = 1,
        smallest: Count = 1,
        size: InputSize | None = None,
        device: Literal["cpu", "cuda"] = "cpu",
    ) -> None:
        super().__init__(
            self._forward,
            value_range=value_range,
            output_range=output_range,
            channels=channels,
            multiple=multiple,
            smallest=smallest,
            size=size,
            device="cpu",  # The runtime takes arrays, and moves them itself.
        )
        self._path = fetch_weights(weights)
        self._session = _session(self._path, _PROVIDERS[device])
        self._input, self._output = self._only_input(), self._chosen_output(output)
        self._colours_last = self._input.shape[1] != 3 and self._input.shape[3] == 3

    def complexity(self, image: Image) -> tuple[int, int | None]:
        from uiebench_enhancers.external.onnx_counts import count

        width, height = map(self._padded, self.size or size_of(image))
        shape = (1, height, width, 3) if self._colours_last else (1, 3, height, width)
        return count(self._path, self._input.name, shape)

    def _only_input(self) -> Any:
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type not in _TYPES:
            taken = abbreviated_list(f"{each.name}, a {each.type} of shape {each.shape}" for each in inputs)
            raise InputError(f"{self._path} must take one batch of floating-point images. It takes {taken}.")
        return inputs[0]

    def _chosen_output(self, output: int | str | None) -> str:
        names = [each.name for each in self._session.get_outputs()]
        if output is None and len(names) == 1:
            return names[0]
        if isinstance(output, int) and -len(names) <= output < len(names):
            return names[output]
        if output not in names:
            raise InputError(
                f"Say which result of {self._path} is the image, as `output`: {abbreviated_list(names, 12)}."
            )
        return str(output)

    def _forward(self, images: Tensor) -> Tensor:
        given = (images.permute(0, 2, 3, 1) if self._colours_last else images).contiguous().numpy()
        shape = self._input.shape
        if any(
            isinstance(fixed, int) and fixed != side for fixed, side in zip(shape, given.shape, strict=True)
        ):
            height, width = shape[1:3] if self._colours_last else shape[2:]
            raise InputError(
                f"{self._path} takes only the shape {tuple(shape)}, not {given.shape}. Export it with a free "
                f"height and width, or add `size: [{width}, {height}]` to resize images to that and back."
            )
        feed = {self._input.name: given.astype(_TYPES[self._input.type], copy=False)}
        result = torch.from_numpy(self._session.run([self._output], feed)[0])
        return result.permute(0, 3, 1, 2) if self._colours_last and result.ndim == 4 else result


def _session(path: Path, provider: str) -> Any:
    # Unless this is set before it is imported, the runtime reports to its makers.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime as runtime

    runtime.disable_telemetry_events()
    if provider not in runtime.get_available_providers():
        raise InputError("`device: cuda` needs onnxruntime-gpu in place of onnxruntime.")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()  # It would take every core, in every worker.
    options.log_severity_level = 4  # Errors are raised as well as logged.
    try:
        return runtime.InferenceSession(path, options, [provider])
    except Exception as error:  # Its errors have no other base in common.
        raise InputError(f"{path}: cannot load it as an ONNX file ({error}).") from None
