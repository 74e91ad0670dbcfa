import json

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools import mask as coco

from uiebench.datasets.detect.recognise import recognise
from uiebench.datasets.reading.segments import check_segment
from uiebench.errors import InputError

SQUARE = [4, 6, 14, 6, 14, 14, 4, 14]
MASK = np.zeros((30, 40), np.uint8, order="F")
MASK[6:14, 4:14] = 1
RUNS = [126, *[8, 22] * 9, 8, 796]
RLE = {"size": [30, 40], "counts": coco.encode(MASK)["counts"].decode()}


def edit(split, change):
    document = json.loads(split["annotations"].read_text())
    change(document)
    split["annotations"].write_text(json.dumps(document))
    return split


@pytest.mark.parametrize(
    "outline",
    [
        [SQUARE],
        SQUARE,
        [[1, 1, 2, 2], SQUARE],
        np.reshape(SQUARE, (1, 4, 2)).tolist(),
        RLE,
        RLE | {"counts": RUNS},
    ],
)
def test_every_outline_gives_the_same_instance(check, coco_split, outline):
    test = coco_split("test", annotations=[{"segmentation": outline, "bbox": None}])
    dataset = check("coco", task="instance", test=test).dataset
    objects = dataset.splits["test"][0].objects
    assert np.array_equal(objects.masks((40, 30))[0], MASK)
    assert (objects.boxes.tolist(), objects.areas.tolist()) == ([[4, 6, 14, 14]], [80])
    assert np.array_equal(dataset.for_task("semantic").splits["test"][0].read_mask(), MASK)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_encodings_and_numbers_as_text(check, coco_split, encoding):
    annotation = {"image_id": "0", "category_id": 1.0, "bbox": ["4", "6", "10", "8"], "iscrowd": True}
    test = coco_split("test", annotations=[annotation, {}], encoding=encoding)
    objects = check("coco", test=test, crowds="ignore").test[0].objects
    assert (objects.boxes.tolist(), objects.crowd.tolist()) == ([[4, 6, 14, 14]] * 2, [True, False])


@pytest.mark.parametrize("written", ["test/a.jpg", "C:\\data\\test\\A.JPG", "./a.jpg", "a.png"])
def test_file_names_written_on_another_machine(check, coco_split, written):
    test = edit(coco_split("test"), lambda document: document["images"][0].update(file_name=written, width=0))
    (record,) = check("coco", test=test).test
    assert (record.name, record.size) == ("a.jpg", (40, 30))


def test_classes_are_matched_by_name_and_keep_the_test_ids(check, coco_split):
    train = coco_split("train", annotations=[{"category_id": 0}], categories={0: "crab", 1: "fish", 7: "eel"})
    test = coco_split("test", annotations=[{"category_id": 7}], categories={3: "fish", 7: "crab"})
    result = check("coco", train=train, test=test)
    assert dict(zip(result.dataset.classes, result.dataset.category_ids, strict=True)) == {
        "fish": 3,
        "crab": 7,
        "eel": 8,
    }
    assert result.totals("train") == result.totals("test") == {"fish": 0, "crab": 1, "eel": 0}
    assert "fish, eel" in result.message("absent-class")


def test_useless_boxes_are_dropped_and_only_training_boxes_are_clipped(check, coco_split):
    boxes = [[30, 20, 15, 5], [5, 5, 0, 4], [50, 5, 4, 4]]
    annotations = [{"bbox": box, "segmentation": [SQUARE]} for box in boxes] + [{"segmentation": []}]
    splits = {split: coco_split(split, annotations=annotations) for split in ("train", "test")}
    result = check("coco", task="instance", **splits)
    assert result.train[0].objects.boxes.tolist() == [[30, 20, 40, 25]]
    assert result.test[0].objects.boxes.tolist() == [[30, 20, 45, 25]]
    assert len(result.test[0].objects.segments) == 1
    assert "Dropped 2 boxes" in result.message("zero-area-box")
    assert "2 boxes lying wholly outside" in result.message("out-of-frame-box")
    assert "2 objects" in result.message("missing-outline")


@pytest.mark.parametrize(
    ("annotation", "cause"),
    [
        ({"category_id": 5}, "annotation number 1 .* 5 is not among"),
        ({"bbox": [1, 2, 3]}, "not .x, y, width, height"),
        ({"bbox": [float("nan"), 2, 3, 4]}, "`bbox` is .NaN"),
        ({"bbox": [None, 2, 3, 4]}, "`bbox` is .null"),
        ({"category_id": None}, "`category_id` is null, not an id"),
        ({"image_id": [0]}, "`image_id` is .0., not an id"),
        ({"area": "large"}, '`area` is "large", not a number'),
        ({"iscrowd": [1]}, "`iscrowd` is .1., not 0 or 1"),
        ({"segmentation": {"counts": None}}, "`segmentation` is .*, not polygons"),
        ({"segmentation": 7}, "`segmentation` is 7, not polygons"),
        ({"bbox": [0.1, 0.2, 0.3, 0.4]}, "fractions"),
        ({"segmentation": None}, "task: detection"),
        ({"segmentation": [SQUARE[:-1]]}, "odd number"),
        ({"segmentation": [[*SQUARE, 1e12, 0]], "area": 1}, "far outside"),
        ({"segmentation": RLE | {"size": [40, 30]}}, "30x40 but the image is 40x30"),
        ({"segmentation": RLE | {"counts": RLE["counts"][:6]}, "area": 1}, "run-length"),
        ({"segmentation": RLE | {"counts": RUNS[:-1]}}, "add up"),
    ],
)
def test_wrong_annotations_are_named(check, coco_split, annotation, cause):
    with pytest.raises(InputError, match=cause):
        check(
            "coco",
            task="instance",
            test=coco_split("test", annotations=[{"segmentation": [SQUARE]} | annotation]),
        )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda document: document.pop("categories"), "no list of `categories`"),
        (lambda document: document["images"][1].update(id=0), "id 0 is used twice"),
        (lambda document: document["images"][1].update(file_name="c.jpg"), "c.jpg, which is not in"),
        (lambda document: document["images"][1].update(width=80), "40x30 but its labels say 80x30"),
        (lambda document: document["annotations"][0].pop("image_id"), "has no `image_id`"),
        (lambda document: document["annotations"].clear(), "No test image, such as .* has a label"),
    ],
)
def test_wrong_files_are_named(check, coco_split, change, cause):
    with pytest.raises(InputError, match=cause):
        check("coco", test=edit(coco_split("test", ["a.jpg", "b.jpg"]), change))


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_labels_on_stored_pixels_turn_with_the_image(check, coco_split, write, orientation):
    test = coco_split("test", ["a.png"], [{"segmentation": [SQUARE]}])
    with PIL.Image.open(write("test/a.png", np.ascontiguousarray(MASK), orientation=orientation)) as file:
        shown = np.asarray(PIL.ImageOps.exif_transpose(file))
    (record,) = check("coco", task="instance", test=test).test
    rows, columns = shown.nonzero()
    assert record.objects.boxes.tolist() == [[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]]
    assert np.array_equal(record.objects.masks(record.size)[0], shown)


def test_upright_boxes_with_the_stored_size_are_refused(check, coco_split, write):
    train = coco_split("train", ["a.jpg", "b.jpg"], [{"bbox": [2, 30, 5, 9]}])
    write("train/a.jpg", orientation=6)
    with pytest.raises(InputError, match="EXIF rotation"):
        check("coco", train=train, test=coco_split("test"))


@given(arrays(np.uint8, st.tuples(st.integers(1, 60), st.integers(1, 60)), elements=st.integers(0, 1)))
def test_run_lengths_fit_only_their_own_size(mask):
    rle, (height, width) = coco.encode(np.asfortranarray(mask)), mask.shape
    check_segment(rle, (width, height))
    with pytest.raises(ValueError, match="add up"):
        check_segment(rle, (width + 1, height))


@pytest.mark.parametrize(
    ("use", "images", "file", "test", "task"),
    [
        ("ruod", "RUOD/RUOD_pic/{}", "RUOD/RUOD_ANN/instances_{}.json", "test", "detection"),
        ("duo", "DUO/images/{}", "DUO/annotations/instances_{}.json", "test", "detection"),
        ("duo", "DUO/{}2017", "DUO/annotations/instances_{}2017.json", "test", "detection"),
        ("uiis", "UDW/{}", "UDW/annotations/{}.json", "val", "instance"),
    ],
)
def test_presets_find_their_layouts(check, coco_split, tmp_path, use, images, file, test, task):
    for split in ("train", test):
        coco_split(
            images.format(split), [f"{split}.jpg"], [{"segmentation": [SQUARE]}], file=file.format(split)
        )
    result = check(use, root=tmp_path)
    assert [result.train[0].name, result.test[0].name, result.dataset.tasks[0]] == [
        "train.jpg",
        f"{test}.jpg",
        task,
    ]
    assert recognise(tmp_path)["use"] == use
    with pytest.raises(InputError, match="expected"):
        check(use, root=result.train[0].path.parent)
