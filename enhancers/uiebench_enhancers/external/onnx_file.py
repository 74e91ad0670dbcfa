"""`onnx`: an image-to-image network in an ONNX file, run by ONNX Runtime."""

from typing import Literal

import torch
from torch import Tensor

from uiebench.errors import InputError, abbreviated_list
from uiebench.images import Image, size_of
from uiebench.options import Count, InputSize, Weights
from uiebench.training.onnx_sessions import FLOAT_TYPES, open_onnx
from uiebench_enhancers.learned.weights import fetch_weights
from uiebench_enhancers.learned.wrapper import Wrapper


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
        self._session = open_onnx(self._path, device, torch.get_num_threads())
        self._input, self._output = self._session.get_inputs()[0], self._chosen_output(output)
        self._colours_last = self._input.shape[1] != 3 and self._input.shape[3] == 3

    def complexity(self, image: Image) -> tuple[int, int | None]:
        from uiebench_enhancers.external.onnx_counts import count

        width, height = map(self._padded, self.size or size_of(image))
        shape = (1, height, width, 3) if self._colours_last else (1, 3, height, width)
        return count(self._path, self._input.name, shape)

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
        feed = {self._input.name: given.astype(FLOAT_TYPES[self._input.type], copy=False)}
        result = torch.from_numpy(self._session.run([self._output], feed)[0])
        return result.permute(0, 3, 1, 2) if self._colours_last and result.ndim == 4 else result
