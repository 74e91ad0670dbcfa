import numpy as np
import pytest

from uiebench.errors import InputError
from uiebench.evaluation import TASKS

SQUARE = [[4, 6, 14, 6, 14, 14, 4, 14]]
HIT = {"image_id": 1, "category_id": 7, "bbox": [-2, 6, 50, 8], "score": 0.5}
MASK = np.eye(30, 40, dtype=np.uint8)


@pytest.fixture
def labelled(check, coco_split):
    annotations = [{"image_id": image, "category_id": 7, "segmentation": SQUARE} for image in (0, 1)]
    test = coco_split("test", ["001.v1.jpg", "00.jpg"], annotations, {3: "fish", 7: "crab"})
    return lambda **options: check("coco", task="instance", test=test, **options).dataset


@pytest.mark.parametrize(
    "named", [{}, {"image_id": "00"}, {"image_id": 99, "file_name": "00.jpg"}, {"category_id": "crab"}]
)
def test_results_follow_the_test_split_and_are_not_clipped(labelled, write, named):
    hit, empty = read_predictions(write("0.json", [HIT | named]), labelled(), "detection")
    assert (hit.boxes.tolist(), hit.labels.tolist(), hit.scores.tolist()) == ([[-2, 6, 48, 14]], [1], [0.5])
    assert empty.boxes.shape == (0, 4)


def read_predictions(path, dataset, task):
    return TASKS[task].read_predictions(path, dataset)


def test_an_instance_needs_a_mask_but_no_box(labelled, write):
    hit, empty = read_predictions(
        write("0.json", [HIT | {"bbox": [], "segmentation": SQUARE}]), labelled(), "instance"
    )
    assert (hit.boxes.tolist(), hit.masks[0]["size"], empty.masks) == ([[4, 6, 14, 14]], [30, 40], ())
    with pytest.raises(InputError, match="prediction number 1 has no `segmentation`"):
        read_predictions(write("0.json", [HIT]), labelled(), "instance")


def test_images_that_limit_left_out_are_ignored(labelled, write):
    dataset = labelled(limit=1)
    results = write("0.json", [HIT | {"image_id": image, "score": image} for image in (0, 1)])
    (only,) = read_predictions(results, dataset, "detection")
    assert only.scores.tolist() == [dataset.splits["test"][0].coco_id]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"image_id": 2}, "`image_id` 2"),
        ({"category_id": 0}, "no class has the `category_id` 0. The classes are 3 fish, 7 crab"),
        ({"score": float("nan")}, "`score` is nan"),
        ({"bbox": [0.1, 0.1, 0.5, 0.5]}, "fractions"),
    ],
)
def test_wrong_results(labelled, write, change, cause):
    with pytest.raises(InputError, match=cause):
        read_predictions(
            write("0.json", [HIT | change]), labelled(limit=1 if "image_id" in change else 2), "detection"
        )


def test_labels_without_ids_take_stems_and_classes_from_0_or_1(check, write, voc_xml, tmp_path):
    write("007.jpg")
    write("007.xml", voc_xml(*((name, (1, 1, 9, 9)) for name in ("crab", "eel", "fish"))))
    dataset = check("voc", root=tmp_path, test=tmp_path).dataset

    def labels(*ids):
        results = write("0.json", [HIT | {"image_id": 7, "category_id": each} for each in ids])
        return next(read_predictions(results, dataset, "detection")).labels.tolist()

    assert labels(0, 2) == labels(1, 3) == labels("crab", "fish") == [0, 2]
    with pytest.raises(InputError, match="from 0 or from 1"):
        labels(1, 2)


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (MASK * 2, None),
        (None, r"no mask: 001\.v1\.png"),
        (MASK[:9], "40x9"),
        (MASK * 3, "value 3"),
        (MASK * 255, "value 255"),
    ],
)
def test_masks_are_found_by_stem_and_checked(labelled, write, second, cause):
    dataset, folder = labelled().for_task("semantic"), write("masks/00.png", MASK).parent
    write("masks/001.v1.png" if second is not None else "masks/001.png", MASK if second is None else second)
    if cause is None:
        assert np.array_equal(list(read_predictions(folder, dataset, "semantic")), [MASK, second])
    else:
        with pytest.raises(InputError, match=cause):
            list(read_predictions(folder, dataset, "semantic"))
