"""`onnx` runs real graphs in ONNX Runtime."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import uiebench
from uiebench import InputError

pytestmark = pytest.mark.needs("onnx", "onnxruntime")
FREE = ("n", 3, "h", "w")


@pytest.fixture
def graph(tmp_path, monkeypatch):
    """Writes a graph that multiplies each channel by a gain."""
    import onnx
    from onnx import helper

    monkeypatch.chdir(tmp_path)

    def graph(shape=FREE, dtype=np.float32, gain=(1, 1, 0), outputs=("y",), **saving):
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        gains = np.array(gain, dtype).reshape((3, 1, 1) if shape[1] == 3 else 3)
        x, *results = (helper.make_tensor_value_info(name, kind, shape) for name in ("x", *outputs))
        nodes = [helper.make_node("Mul", ["x", "gain"], ["y"]), helper.make_node("Identity", ["x"], ["same"])]
        made = helper.make_graph(nodes, "gains", [x], results, [onnx.numpy_helper.from_array(gains, "gain")])
        model = helper.make_model(made, ir_version=9, opset_imports=[helper.make_opsetid("", 18)])
        onnx.save(model, "net.onnx", **saving)
        return {"weights": "net.onnx"}

    return graph


@pytest.mark.parametrize(
    ("shape", "dtype"), [(FREE, np.float32), (("n", "h", "w", 3), np.float32), ((1, 3, 21, 30), np.float16)]
)
def test_either_layout_and_precision(graph, image, shape, dtype):
    options = graph(shape, dtype)
    assert np.array_equal(uiebench.enhance(image, "onnx", **options), image * [1, 1, 0])
    assert np.array_equal(uiebench.enhance(image, "onnx", **options, channels="bgr"), image * [0, 1, 1])


def test_a_fixed_size_is_never_reached_silently(graph):
    options, flat = graph((1, 3, 8, 16)), np.full((20, 20, 3), 90, np.uint8)
    with pytest.raises(InputError, match=r"add `size: \[16, 8\]`"):
        uiebench.enhance(flat, "onnx", **options)
    assert np.array_equal(uiebench.enhance(flat, "onnx", **options, size=[16, 8]), flat * [1, 1, 0])


def test_one_of_several_results_is_chosen(graph, image):
    options = graph(outputs=("same", "y"))
    with pytest.raises(InputError, match="as `output`: same, y"):
        uiebench.enhance(image, "onnx", **options)
    assert np.array_equal(uiebench.enhance(image, "onnx", **options, output=0), image)
    assert np.array_equal(uiebench.enhance(image, "onnx", **options, output="y"), image * [1, 1, 0])


def test_tensors_in_a_file_beside_the_graph_are_in_the_key(graph, image, key_of):
    options = graph(save_as_external_data=True, location="net.data", size_threshold=0)
    assert np.array_equal(uiebench.enhance(image, "onnx", **options), image * [1, 1, 0])
    before = key_of("onnx", **options)
    Path("net.data").write_bytes(np.ones(3, np.float32).tobytes())
    assert key_of("onnx", **options) != before


def test_other_files_and_graphs_are_refused(graph, image, key_of):
    with pytest.raises(InputError, match="must take one batch of floating-point images"):
        uiebench.enhance(image, "onnx", **graph(dtype=np.int32))
    before = key_of("onnx", weights="net.onnx")
    Path("net.onnx").write_text("not a graph")
    assert key_of("onnx", weights="net.onnx") != before
    with pytest.raises(InputError, match=r"net\.onnx: cannot load it as an ONNX file"):
        uiebench.enhance(image, "onnx", weights="net.onnx")


@pytest.mark.slow
def test_telemetry_is_off_before_the_runtime_is_imported(graph):
    graph()
    watcher = """if True:
        import os, sys, numpy, uiebench
        def watch(event, arguments):
            if event == "import" and arguments[0] == "onnxruntime":
                print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
                os._exit(0)
        sys.addaudithook(watch)
        uiebench.enhance(numpy.zeros((4, 4, 3), "uint8"), "onnx", weights="net.onnx")
    """
    env = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    done = subprocess.run(
        [sys.executable, "-c", watcher], env=env, capture_output=True, text=True, check=True
    )
    assert done.stdout == "1\n"
