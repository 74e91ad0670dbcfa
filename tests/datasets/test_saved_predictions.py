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
        ({"score": float("nan")}, "`score` is NaN"),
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


BOXES = [[4, 4, 10, 8], [22, 14, 12, 10]]


@pytest.fixture
def perfect(check, coco_split, write):
    """Reads a prediction for each of two objects in two images, changed as an exporter might."""

    def perfect(change, categories, names=("a.jpg", "b.jpg"), **options):
        ids = list(categories)[-2:]
        labels = [
            {"image_id": image, "category_id": category, "bbox": box}
            for image in (0, 1)
            for category, box in zip(ids, BOXES, strict=True)
        ]
        dataset = check("coco", test=coco_split("test", names, labels, categories)).dataset
        results = write("0.json", [each | {"score": each["image_id"]} | change(each) for each in labels])
        for record, found in zip(
            dataset.tested, TASKS["detection"].read_predictions(results, dataset, options), strict=True
        ):
            assert np.array_equal(found.boxes, record.objects.boxes)
            assert np.array_equal(found.labels, record.objects.labels)
            assert set(found.scores) == {record.coco_id}

    return perfect


@pytest.mark.parametrize(
    ("categories", "shift", "classes"),
    [
        ({0: "creatures", 1: "fish", 2: "crab"}, -1, {0: "fish", 1: "crab"}),
        ({1: "fish", 2: "crab"}, -1, ["fish", "crab"]),
    ],
)
def test_ids_that_are_off_by_one_need_classes(perfect, categories, shift, classes):
    def change(entry):
        return {"category_id": entry["category_id"] + shift}

    perfect(lambda entry: {}, categories)
    with pytest.raises(InputError, match=r'`classes: {(0: "fish", 1: "crab"|ID: NAME, ...)}`'):
        perfect(change, categories)
    perfect(change, categories, classes=classes)
    with pytest.raises(InputError, match="Did you mean 'crab'"):
        perfect(change, categories, classes=["fish", "crabs"])


def test_ids_that_are_one_too_high_show_in_the_matches(check, coco_split, write):
    labels = [{"image_id": image, "category_id": 0} for image in range(4)]
    test = coco_split("test", [f"{n}.jpg" for n in "abcd"], labels, {0: "fish", 1: "crab"})
    results = write(
        "0.json", [each | {"category_id": 1, "bbox": [4, 6, 10, 8], "score": 1} for each in labels]
    )
    with pytest.raises(InputError, match=r'too high.*`classes: {1: "fish"}`'):
        read_predictions(results, check("coco", test=test).dataset, "detection")


def test_numbers_that_are_both_ids_and_stems_need_image_ids(perfect):
    categories, crossed = {1: "fish", 2: "crab"}, ("001.jpg", "000.jpg")
    with pytest.raises(InputError, match=r"id of 001\.jpg .* stem of 000\.jpg.*`image_ids: stems`"):
        perfect(lambda entry: {}, categories, crossed)
    perfect(lambda entry: {}, categories, crossed, image_ids="coco")
    perfect(lambda entry: {"image_id": 1 - entry["image_id"]}, categories, crossed, image_ids="stems")
    # Where only one reading fits every number, it is taken.
    perfect(lambda entry: {}, categories, ("001.jpg", "002.jpg"))
    perfect(lambda entry: {"image_id": entry["image_id"] + 1}, categories, ("001.jpg", "002.jpg"))


def test_corners_need_boxes(perfect):
    def corners(entry):
        left, top, width, height = entry["bbox"]
        return {"bbox": [left, top, left + width, top + height]}

    with pytest.raises(InputError, match="`boxes: xyxy`"):
        perfect(corners, {1: "fish", 2: "crab"})
    perfect(corners, {1: "fish", 2: "crab"}, boxes="xyxy")


def test_masks_take_classes_too(labelled, write):
    for name in ("00", "001.v1"):
        folder = write(f"masks/{name}.png", MASK * 255).parent
    options = {"classes": {0: "background", 255: "crab"}}
    found = TASKS["semantic"].read_predictions(folder, labelled().for_task("semantic"), options)
    assert np.array_equal(list(found), [MASK * 2] * 2)
