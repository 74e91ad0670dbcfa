"""Boxes and outlines as CVAT, Label Studio, Roboflow and contests write them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uiebench.cli import init
from uiebench.data import Detections
from uiebench.datasets.detect.recognise import load_entry, recognise, unused_folders
from uiebench.datasets.reading.objects import enclosing
from uiebench.errors import InputError
from uiebench.evaluation import TASKS

BRUSH = {"iscrowd": 1, "segmentation": {"size": [30, 40], "counts": [100, 5, 1095]}}
ROW = "0 0.5 0.5 0.2 0.2\n"


@pytest.mark.parametrize(
    "annotations",
    [[{}, *[BRUSH] * 5], [*[{}] * 40, BRUSH | {"attributes": {"occluded": False}}]],
    ids=["many", "one from CVAT"],
)
def test_masks_marked_as_crowds_need_a_decision(check, coco_split, tmp_path, annotations):
    test, marked = coco_split("test", annotations=annotations), sum(map(bool, annotations))
    with pytest.raises(InputError, match=f"{marked} of its {len(annotations)} .*`crowds: objects`"):
        check("coco", test=test)
    assert check("coco", test=test, crowds="objects").totals("test") == {"fish": len(annotations)}
    ignored = check("coco", test=test, crowds="ignore")
    assert ignored.totals("test") == {"fish": len(annotations) - marked}
    assert f"Ignored {marked} test object" in ignored.message("crowd")
    assert recognise(tmp_path)["crowds"] == "objects"


def test_rare_crowds_are_crowds_and_are_counted(check, coco_split):
    result = check("coco", test=coco_split("test", annotations=[*[{}] * 40, BRUSH]))
    assert (result.totals("test"), result.files("crowd")) == ({"fish": 40}, ["test/a.jpg"])


def test_only_crowds_leave_nothing_to_score(check, coco_split):
    with pytest.raises(InputError, match=r"label that can be scored.*`iscrowd`"):
        check("coco", test=coco_split("test", annotations=[BRUSH]), crowds="ignore")


@given(st.floats(-360, 360), st.floats(1, 50), st.floats(1, 50))
def test_the_enclosing_box_touches_the_turned_corners(degrees, width, height):
    corners = np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])
    turned = (corners.real * width + 1j * corners.imag * height) * np.exp(1j * np.radians(degrees)) + 7 + 9j
    expected = [turned.real.min(), turned.imag.min(), turned.real.max(), turned.imag.max()]
    assert enclosing([7 - width, 9 - height, 7 + width, 9 + height], degrees) == pytest.approx(
        expected, abs=1e-6
    )


def test_rotated_boxes_stand_upright_in_coco_and_voc(check, coco_split, write, voc_xml, tmp_path):
    rotated = {"bbox": [10, 12, 20, 6], "segmentation": [], "attributes": {"rotation": 90.0}}
    ellipse = rotated | {"segmentation": BRUSH["segmentation"]}
    result = check("coco", test=coco_split("coco", annotations=[rotated, ellipse]))
    assert result.test[0].objects.boxes.tolist() == [[17, 5, 23, 25], [10, 12, 30, 18]]
    assert "1 rotated box." in result.message("rotated-box")
    attribute = "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>"
    write("voc/a.jpg")
    write("voc/a.xml", voc_xml(("fish", (10, 12, 30, 18), attribute)))
    result = check("voc", root=tmp_path / "voc", test=tmp_path / "voc")
    assert (result.test[0].objects.boxes.tolist(), result.files("rotated-box")) == (
        [[17, 5, 23, 25]],
        ["test/a.jpg"],
    )


def test_the_cap_on_detections_is_reported_and_can_be_lifted(check, coco_split):
    fish = [{"bbox": [2 * (n % 15), 2 * (n // 15), 2, 2]} for n in range(150)]
    test = coco_split("test", annotations=fish)

    def score(dataset):
        objects = dataset.tested[0].objects
        found = Detections(objects.boxes, objects.labels, np.linspace(1, 0.5, 150))
        counts = TASKS["detection"].count(dataset, dataset.tested, [found])
        return round(100 * counts.primary(np.ones((1, 1), np.int32))[0], 2), counts.error_types()["missed"][1]

    capped, lifted = check("coco", test=test), check("coco", test=test, max_detections=150)
    assert "`max_detections: 150`" in capped.message("capped")
    assert not lifted.files("capped")
    assert (score(capped.dataset), score(lifted.dataset)) == ((66.34, 50), (100, 0))


@pytest.fixture
def yolo_split(write):
    def yolo_split(name, count, images="images/{}", labels="labels/{}"):
        for number in range(count):
            write(f"{images.format(name)}/{number}.jpg")
            write(f"{labels.format(name)}/{number}.txt", ROW)

    return yolo_split


@pytest.mark.parametrize(
    ("train", "val"),
    [("Train", "Validation"), ("training", "validation"), ("default", "VAL"), ("train", "Test")],
)
def test_splits_go_by_many_names(check, write, yolo_split, tmp_path, train, val):
    for name, count in {"a": 3, "b": 2, "c": 1}.items():
        yolo_split(name, count)
    write(
        "data.yaml", f"{train}: images/a\n{val}: images/b\nDeep dives: images/c\nnames: [fish]\nlicense: MIT"
    )
    result = check(**recognise(tmp_path))
    assert (len(result.train), len(result.test), result.files("unused-split")) == (3, 2, ["Deep dives/0.jpg"])


def test_a_split_whose_list_leads_nowhere_is_reported(check, write, yolo_split, tmp_path):
    yolo_split("train", 2)
    write("Validation.txt", "gone/0.png\n")
    write("data.yaml", "Validation: Validation.txt\nnames: [fish]")
    assert check(**recognise(tmp_path)).files("missing-split") == ["val: Validation.txt"]


def test_repeated_rows_count_once(check, write, yolo_split, tmp_path):
    yolo_split("val", 1)
    write("labels/val/0.txt", ROW + "0 .50 .5 .2 .2\n1 0.5 0.5 0.2 0.2\n" + ROW)
    result = check("yolo", root=write("data.yaml", "names: [fish, crab]"))
    assert result.totals("test") == {"fish": 1, "crab": 1}
    assert "2 repeated rows" in result.message("repeated-label")


@pytest.mark.parametrize(
    ("names", "images", "labels"),
    [
        ("classes.txt", "images", "labels"),
        ("labels/classes.txt", "images", "labels"),
        ("classes.txt", ".", "."),
        ("obj.names", "obj_train_data", "obj_train_data"),
        ("train/_darknet.labels", "train", "train"),
    ],
)
def test_yolo_exports_with_no_data_yaml(check, write, yolo_split, tmp_path, names, images, labels):
    yolo_split("", 5, images, labels)
    write(names, "sea urchin\r\nfish\r\n\r\n")
    result = check(**recognise(tmp_path))
    assert (result.totals("train"), len(result.test)) == ({"sea urchin": 4, "fish": 0}, 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "expanded",
        ),
        ("names: &a [" + "*a, " * 2000 + "]", "expanded"),
        ("names: " + "[" * 600 + "]" * 600, "nested too deeply"),
    ],
    ids=["aliases", "itself", "nesting"],
)
def test_a_data_yaml_cannot_grow_without_end(check, write, text, cause):
    with pytest.raises(InputError, match=cause):
        check("yolo", root=write("data.yaml", text))


@pytest.mark.parametrize("by_lists", [False, True])
def test_an_unlabelled_test_split_gives_way_to_a_holdout(check, write, voc_xml, tmp_path, by_lists):
    for number in range(5):
        write(f"train/image/{number}.jpg")
        write(f"train/box/{number}.xml", voc_xml())
    write("train/image/t.jpg" if by_lists else "test/t.jpg")
    if by_lists:
        write("train.txt", "0\n1\n2\n3\n4\n")
        write("test.txt", "t\n")
    entry = recognise(tmp_path)
    assert (len(check(**entry).train), len(check(**entry).test)) == (4, 1)
    assert unused_folders(tmp_path, load_entry(entry)) == ({} if by_lists else {"test": 1})


def test_a_third_split_is_not_lost_silently(check, write, voc_xml, tmp_path):
    for split in ("Train", "Validation", "Test"):
        write(f"{split}/a.jpg")
        write(f"{split}/a.xml", voc_xml())
    assert check("voc", root=tmp_path).files("unused-split") == ["Validation/a.jpg"]
    assert unused_folders(tmp_path, load_entry(recognise(tmp_path))) == {"Validation": 1}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "annotations.xml",
            '<?xml version="1.0"?>\n<annotations>\n <version>1.1</version>',
            "CVAT's XML.*COCO 1.0",
        ),
        ("out.csv", "0,a.jpg,0,4,4,24,20,1,-1,fish,1\n", "VIAME's CSV.*COCO"),
        ("out.csv", "# 1: Detection or Track-id,2: Video or Image Identifier\n", "VIAME's CSV"),
        ("_annotations.csv", "filename,width,height,class,xmin,ymin,xmax,ymax\n", "table of boxes"),
        ("project-1.json", [{"annotations": [{"result": [{"original_width": 40}]}]}], "Label Studio"),
        ("task-1-annotation-1-by-1-tag-fish-0.png", None, "Brush labels to COCO"),
    ],
)
def test_formats_that_are_not_read_are_named(write, tmp_path, name, content, cause):
    write("a.jpg")
    write("navigation.csv", "file,depth,latitude\na.jpg,12.5,63.4\n")
    assert recognise(tmp_path)["use"] == "images"
    write(name, content)
    with pytest.raises(InputError, match=cause):
        recognise(tmp_path)


def test_init_says_what_it_assumed(coco_split, write, tmp_path, capsys):
    coco_split("set/train", ["a.jpg", "b.jpg"], [BRUSH, BRUSH | {"image_id": 1}])
    write("set/test/c.jpg")
    init.command(tmp_path / "set", tmp_path / "suite.yaml")
    said = capsys.readouterr().out
    assert all(words in said for words in ("test (1)", "no labelled test split", "`crowds: objects`"))
    assert "crowds: objects" in (tmp_path / "suite.yaml").read_text()


def test_init_compares_paired_images(write, tmp_path):
    for name in ("set/raw/a.png", "set/reference/a.png"):
        write(name)
    init.command(tmp_path / "set", tmp_path / "suite.yaml")
    assert "metrics: [psnr, ssim," in (tmp_path / "suite.yaml").read_text()
