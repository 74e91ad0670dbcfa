from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask as rle

from uiebench.data import Dataset, Detections, Objects, Record
from uiebench.datasets.reading.run_lengths import pixels_covered
from uiebench.errors import InputError
from uiebench.evaluation import evaluate

MASK = np.eye(6, 8, dtype=np.uint8)
RUNS = rle.encode(np.asfortranarray(MASK))
BOX = np.array([[0.0, 0, 6, 6]])
FOUND = Detections(BOX, np.array([1]), np.array([0.5]), (RUNS,))
OBJECTS = Objects(BOX, np.array([1]), np.array([False]), np.array([6.0]), (RUNS,))
RECORD = Record("reef/1.png", Path(), (8, 6), SimpleNamespace(read=lambda size: MASK), OBJECTS)
DATASET = Dataset({"test": (RECORD,)}, classes=("a", "b"))


@pytest.mark.parametrize(
    ("task", "prediction", "cause"),
    [
        ("semantic", MASK.T, r"shape \(8, 6\), but the image has \(6, 8\)"),
        ("semantic", MASK * 2, "class index 2, outside 0 to 1"),
        ("semantic", MASK * 255, "class index 255"),
        ("semantic", MASK.astype(int) * 257, "class index 257"),
        ("semantic", -MASK.astype(int), "class index -1"),
        ("semantic", MASK * np.nan, "float64 values"),
        ("semantic", None, "NoneType"),
        ("semantic", FOUND, "is a Detections"),
        ("detection", MASK, "not Detections"),
        ("detection", replace(FOUND, labels=np.array([2])), "class index 2"),
        ("detection", replace(FOUND, labels=np.array([-1])), "class index -1"),
        ("detection", replace(FOUND, labels=np.array([0.5])), "float64 labels"),
        ("detection", replace(FOUND, scores=np.array([np.nan])), "NaN"),
        ("detection", replace(FOUND, boxes=BOX + np.inf), "infinite"),
        ("detection", replace(FOUND, boxes=BOX[:, ::-1]), "ends before it starts"),
        ("detection", replace(FOUND, scores=np.ones(2)), "not N x 4, N and N"),
        ("instance", replace(FOUND, masks=None), "0 masks for 1 boxes"),
        ("instance", replace(FOUND, masks=(MASK,)), "run-length form"),
        ("instance", replace(FOUND, masks=(RUNS | {"size": [8, 6]},)), r"shape \[8, 6\]"),
        ("instance", replace(FOUND, masks=(RUNS | {"counts": RUNS["counts"][:-2]},)), "do not add up"),
        ("instance", replace(FOUND, masks=(RUNS | {"counts": "é\n"},)), "do not add up"),
    ],
)
def test_the_error_names_the_image_and_the_cause_and_leaves_no_file(tmp_path, task, prediction, cause):
    with pytest.raises(InputError, match=f"reef/1.png: .*{cause}"):
        evaluate(DATASET, task, [prediction], tmp_path / "counts", tmp_path / "saved")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("task", "prediction"), [("semantic", MASK), ("instance", FOUND)])
def test_there_must_be_one_prediction_for_each_image(counts_of, task, prediction):
    assert set(counts_of(DATASET, task, [prediction]).scores().values()) == {1}
    with pytest.raises(InputError, match="0 predictions for 1 test images"):
        counts_of(DATASET, task, [])
    with pytest.raises(InputError, match="more predictions than the 1 test images"):
        counts_of(DATASET, task, [prediction] * 2)


@given(st.integers(1, 400), st.integers(1, 400), st.sampled_from([0, 1e-4, 0.01, 0.5, 1]))
def test_every_mask_that_pycocotools_writes_adds_up(height, width, density):
    mask = np.random.default_rng(height).random((height, width)) < density
    text = rle.encode(np.asfortranarray(mask, np.uint8))["counts"]
    assert pixels_covered(np.frombuffer(text, np.uint8)) == height * width
