"""`onnx` on a segmenter from anywhere. test_yolo.py has Ultralytics' exports."""

import subprocess
import sys

import numpy as np
import pytest

from uiebench.errors import InputError

pytestmark = pytest.mark.needs("onnx", "onnxruntime")

FED = {"task": "semantic", "mean": [0.5] * 3, "std": [0.25] * 3}


@pytest.fixture
def segmenter(tmp_path):
    """Scores blue, green, red and background. It finds the scenes' colours if it is fed as `FED` says."""
    import onnx

    def save(sides=(48, 64), names=("blue", "green", "red", "background"), **saving):
        kernel = np.float32([[0, 0, 1], [0, 1, 0], [1, 0, 0], [0, 0, 0]]).reshape(4, 3, 1, 1)
        tensors = {"kernel": kernel, "bias": np.float32([0, 0, 0, 0.7])}
        helper, real = onnx.helper, onnx.TensorProto.FLOAT
        graph = helper.make_graph(
            [helper.make_node("Conv", ["images", *tensors], ["scores"])],
            "segmenter",
            [helper.make_tensor_value_info("images", real, (1, 3, *sides))],
            [helper.make_tensor_value_info("scores", real, (1, 4, *sides))],
            [onnx.numpy_helper.from_array(each, name) for name, each in tensors.items()],
        )
        model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 17)])
        helper.set_model_props(model, {"names": str(list(names))} if names else {})
        onnx.save(model, tmp_path / "mine.onnx", **saving)
        return tmp_path / "mine.onnx"

    return save


def beside(name):
    return {"save_as_external_data": True, "size_threshold": 0, "location": name}


def test_it_is_fed_as_told_and_matched_by_name(trial, segmenter):
    assert trial("onnx", weights=segmenter(), **FED).fit().scores()["miou"] > 0.9
    assert trial("onnx", weights=segmenter(("h", "w")), size=80, **FED).fit().scores()["miou"] > 0.9
    assert trial("onnx", weights=segmenter(), **FED | {"mean": [0] * 3}).fit().scores()["miou"] < 0.5
    unnamed = trial("onnx", weights=segmenter(names=None), **FED).fit()
    assert unnamed.scores()["miou"] < 0.1
    assert "does not name its classes" in unnamed.model.notes[0]


def test_tensors_beside_the_file_are_kept_with_it(trial, segmenter, tmp_path):
    kept = trial("onnx", weights=segmenter(**beside("mine.onnx.data")), **FED).fit()
    (tmp_path / "mine.onnx.data").unlink()
    assert kept.scores()["miou"] > 0.9


@pytest.mark.parametrize(
    ("saving", "options", "message"),
    [
        ({}, {"mean": None}, "Give `mean` and `std`"),
        ({}, {"task": "detection"}, "lacks the metadata"),
        ({}, {"size": 100}, "takes only 64x48"),
        ({}, {"epochs": 2}, "cannot be trained"),
        ({"sides": ("h", "w")}, {}, "Give the one it was trained at"),
        ({"names": ("red", "green")}, {}, "N x 2 classes"),
        (beside("other.bin"), {}, "beside it in mine.onnx.data"),
    ],
)
def test_what_would_have_to_be_guessed_is_refused(trial, segmenter, saving, options, message):
    with pytest.raises(InputError, match=message):
        trial("onnx", weights=segmenter(**saving), **FED | options).fit().predict()


def test_it_imports_no_framework():
    script = (
        "import sys, uiebench_detectors.onnx_file; assert not {'torch', 'ultralytics'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.slow
def test_changing_only_the_tensors_beside_the_file_changes_the_score(project, segmenter):
    path = segmenter(names=("water", "weed", "rock", "rock"), **beside("mine.onnx.data"))
    models = [{"use": "onnx", "weights": str(path), **FED}]
    before = project.run(models=models).scores
    tensors = path.with_name("mine.onnx.data")
    tensors.write_bytes((-np.fromfile(tensors, np.float32)).tobytes())
    assert project.run(models=models).scores != before
