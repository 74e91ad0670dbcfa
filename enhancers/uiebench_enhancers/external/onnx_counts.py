"""The weights and the multiply-adds of a network in an ONNX file."""

from collections.abc import Sequence
from math import prod
from pathlib import Path

import onnx


def count(path: Path, input_name: str, shape: Sequence[int]) -> tuple[int, int | None]:
    """Convolutions and matrix products are counted, unless the graph does not tell the size of one."""
    model = onnx.load(path, load_external_data=False)
    (given,) = (each for each in model.graph.input if each.name == input_name)
    for dimension, side in zip(given.type.tensor_type.shape.dim, shape, strict=True):
        dimension.dim_value = side
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    shapes = {each.name: list(each.dims) for each in graph.initializer} | {
        each.name: [dimension.dim_value for dimension in each.type.tensor_type.shape.dim]
        for each in (*graph.input, *graph.value_info, *graph.output)
    }
    floats = {onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16, onnx.TensorProto.DOUBLE}
    parameters = sum(prod(each.dims) for each in graph.initializer if each.data_type in floats)
    counts = []
    for node in graph.node:
        if node.op_type in {"Conv", "ConvTranspose", "MatMul", "Gemm"}:
            # An unknown side is 0.
            first, second, result = (shapes.get(name) or [0] for name in (*node.input[:2], node.output[0]))
            counts.append(
                {
                    "Conv": prod(result) * prod(second[1:]),
                    "ConvTranspose": prod(first) * prod(second[1:]),
                    "MatMul": prod(result) * first[-1],
                    "Gemm": result[0] * prod(second),
                }[node.op_type]
            )
    return parameters, sum(counts) if all(counts) else None
