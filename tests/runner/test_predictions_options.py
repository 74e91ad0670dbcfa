import json

import pytest

from uiebench import InputError
from uiebench.cli import check
from uiebench.evaluation import load_counts

BOXES = [[4, 4, 10, 8], [30, 20, 12, 10]]


@pytest.fixture
def suite(project):
    """Two objects of one class in an image, each predicted exactly, but as corners."""
    labels = [{"image_id": 1, "category_id": 1, "bbox": box} for box in BOXES]
    images, categories = [{"id": 1, "file_name": "test0.png"}], [{"id": 1, "name": "fish"}]
    project.write(
        "test.json", json.dumps({"images": images, "annotations": labels, "categories": categories})
    )
    found = [labels[0] | {"bbox": [x, y, x + w, y + h], "score": 1} for x, y, w, h in BOXES]
    project.write("found.json", json.dumps(found))

    def suite(max_detections=100, **options):
        test = {"images": "test/images", "annotations": "test.json"}
        return {
            "datasets": [{"use": "coco", "test": test, "max_detections": max_detections}],
            "enhancers": [],
            "models": [{"use": "predictions", "path": "found.json", **options}],
        }

    return suite


def test_check_reads_predictions(project, suite):
    with pytest.raises(InputError, match=r"found\.json: .*`boxes: xyxy`"):
        check.command(project.write_suite(**suite()), project.folder / "cache")


def test_a_changed_option_changes_the_stored_score(project, suite):
    def score(**options):
        (trial,) = project.run(**suite(**options)).study.trials
        return load_counts(trial.counts).per_image()[0]

    assert score(boxes="xyxy") == 1
    assert score(boxes="xywh") < 0.1
    assert score(boxes="xyxy", max_detections=1) == pytest.approx(51 / 101)
