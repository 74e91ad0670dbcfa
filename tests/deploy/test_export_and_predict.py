"""What leaves a study is what the study measured."""

import json
import shutil

import numpy as np
import pytest

import uiebench
from uiebench.evaluation import load_predictions
from uiebench.images import read_image, resize, resize_mask, write_image
from uiebench.suite.reader import load_suite

BOXES = """
import json
from pathlib import Path
from pycocotools import mask as coco
from uiebench.data import Detections

@uiebench.enhancer("shift")
def shift(image, *, table: Path):
    return image + np.uint8(table.read_text())

@uiebench.model("bright", tasks=("instance", "detection"))
class Bright:
    def __init__(self, task, classes, training):
        pass

    def fit(self, train, run):
        run.weights.write_text("200")

    def predict(self, weights, pictures):
        for picture in pictures:
            bright = picture.read()[..., 0] > int(weights.read_text())
            rle = coco.encode(np.asfortranarray(bright, np.uint8))
            x, y, width, height = coco.toBbox(rle)
            boxes = np.array([[x, y, x + width, y + height]] * 2)
            yield Detections(boxes, np.array([1, 0]), np.array([0.9, 0.1]), (rle, rle))
"""


def dataset_of(suite):
    return load_suite(suite).datasets[0].call()


def test_an_exported_model_predicts_what_the_study_scored(here, project, tmp_path_factory):
    project.dataset["max_side"] = 24
    ran = project.run(enhancers=[{"use": "clahe", "name": "strong", "clip_limit": 9}])
    stored = sorted(project.folder.glob(".uiebench/weights/*"))
    here("export model suite.yaml strong model --seed 1")
    assert sorted(project.folder.glob(".uiebench/weights/*")) == stored
    assert "new or empty" in here("export model suite.yaml strong model", status=2)

    (trial,) = (each for each in ran.study.trials if (each.enhancer, each.seed) == ("strong", 1))
    scored = list(load_predictions(trial.predictions))
    moved = shutil.move(project.folder / "model", tmp_path_factory.mktemp("boat"))
    shutil.rmtree(project.folder / ".uiebench")
    (project.folder / "colour_model.py").unlink()
    project.write("test/images/bad.png", "no picture")
    assert "predictions for 4 images" in project.cli("predict", moved, "test/images", "found", status=2)
    for index, mask in enumerate(scored):
        assert np.array_equal(read_image(project.folder / f"found/masks/test{index}.png")[..., 0], mask)
        assert read_image(project.folder / f"found/overlays/test{index}.jpg").shape[:2] == mask.shape


def test_folds_train_once_more_on_every_image_and_mixed_does_not_enhance(here, project):
    from safetensors.numpy import load_file

    project.dataset["folds"] = 2
    project.write_suite(enhancers=["wb"], protocol=["retrain", "mixed"])
    assert "all 10 images" in here("export model suite.yaml wb model")
    assert load_file(project.folder / "model/weights.safetensors")["images"] == 10
    here("export model suite.yaml wb mixed --protocol mixed")
    assert json.loads((project.folder / "mixed/model.json").read_text())["enhancer"] == {"use": "raw"}
    assert "Did you mean 'wb'" in here("export model suite.yaml wbb other", status=2)
    assert not (project.folder / "other").exists()


@pytest.mark.needs("av", "ffmpeg", "ffprobe")
def test_objects_in_a_video_come_with_their_frames_and_times(here, project, film, probe, monkeypatch):
    monkeypatch.setattr("uiebench.deploy.predicting._PICTURES_AT_ONCE", 4)
    project.plugin("boxes.py", BOXES)
    project.write("shift.txt", "100")
    dataset = {"use": "synthetic", "train": 2, "test": 2, "size": 32}
    enhancers = [{"use": "shift", "table": "shift.txt"}]
    project.write_suite(datasets=[dataset], enhancers=enhancers, models=["bright"], protocol="frozen")
    here("export model suite.yaml shift model")
    (project.folder / "shift.txt").unlink()

    frames = np.zeros((10, 48, 64, 3), np.uint8)
    for number, frame in enumerate(frames):
        frame[20:30, 4 * number : 4 * number + 8] = 120  # Bright enough only once it is enhanced.
    film("dive.mkv", frames, "-f lavfi -i sine=d=1 -c:v ffv1 -pix_fmt bgr0")
    here("predict model dive.mkv found --workers 1")
    found = json.loads((project.folder / "found/predictions.json").read_text())
    assert [(each["image_id"], each["seconds"], each["bbox"]) for each in found] == [
        (number, pytest.approx(number / 10, abs=0.01), [4 * number, 20, 8, 10]) for number in range(10)
    ]
    assert found[0]["category"] == json.loads((project.folder / "model/model.json").read_text())["classes"][1]
    assert found[0]["segmentation"]["size"] == [48, 64]
    assert len(probe("found/overlay.mkv", "frames")) == 10
    assert probe("found/overlay.mkv", streams="a")
    here("predict model dive.mkv plain --no-overlays --workers 1")
    assert json.loads((project.folder / "plain/predictions.json").read_text()) == found


@pytest.mark.parametrize(
    "entry",
    [
        {"use": "yolo", "root": "aquarium_yolo"},
        {"use": "voc", "root": "ruie_voc"},
        {"use": "suim", "root": "suim"},
        {
            "use": "coco",
            "task": "instance",
            "test": {
                "images": "trashcan_coco/val",
                "annotations": "trashcan_coco/instances_val_trashcan.json",
            },
        },
    ],
    ids=lambda entry: entry["use"],
)
def test_an_exported_dataset_reads_back_with_its_labels_and_the_arms_pixels(here, project, shared, entry):
    for folder in (shared / "data").iterdir():
        (project.folder / folder.name).symlink_to(folder)
    project.write_suite(datasets=[entry | {"limit": 3, "max_side": 120}], enhancers=["wb"], models=[])
    assert "`max_side: 120` applies" in here("export dataset suite.yaml wb out")

    before, after = dataset_of("suite.yaml"), dataset_of("out/suite.yaml")
    assert load_suite("out/suite.yaml").datasets[0].spec.name == entry["use"]
    assert after.tasks == before.tasks
    originals = {each.path.stem: each for split in before.splits.values() for each in split}
    assert len(after.splits["test"]) == 3
    for record in (each for split in after.splits.values() for each in split):
        original = originals[record.path.stem]
        shrunk = resize(read_image(original.path), record.size)
        assert np.array_equal(read_image(record.path), uiebench.enhance(shrunk, "wb"))
        if record.mask:
            assert np.array_equal(record.read_mask(), resize_mask(original.read_mask(), record.size))
            continue
        ours, theirs = record.objects, original.objects
        assert [after.classes[each] for each in ours.labels] == [
            before.classes[each] for each in theirs.labels
        ]
        expected = (theirs.boxes / np.tile(original.size, 2)).clip(0, 1)
        assert ours.boxes / np.tile(record.size, 2) == pytest.approx(expected, abs=1e-5)
        if theirs.segments:
            assert (ours.masks(record.size) != theirs.masks(original.size, record.size)).mean() < 0.01


def test_yolo_polygons_and_odd_class_names_are_exported_with_a_val_split(here, project, image):
    for index, split in enumerate(("train", "valid")):
        write_image(project.folder / f"d/{split}/images/a.png", image[::-1] if index else image)
        (project.folder / f"d/{split}/labels").mkdir()
        project.write(f"d/{split}/labels/a.txt", "1 0.1 0.1 0.9 0.2 0.5 0.8\n")
    project.write("d/data.yaml", "train: train/images\nval: valid/images\nnames: ['no', 'a: #b']\n")
    project.write_suite(datasets=[{"use": "yolo", "root": "d"}], models=[])
    here("export dataset suite.yaml raw out")
    assert np.loadtxt("out/val/labels/a.txt").tolist() == [1, 0.1, 0.1, 0.9, 0.2, 0.5, 0.8]
    assert dataset_of("out/suite.yaml").classes == ("no", "a: #b")
    assert "'no'" in (project.folder / "out/data.yaml").read_text()


@pytest.mark.parametrize("test_on", ["test", "val"])
def test_an_export_keeps_the_validation_split_apart_from_the_test_split(here, project, shared, test_on):
    root = shared / "data/aquarium_yolo"
    project.write_suite(
        datasets=[{"use": "yolo", "root": str(root), "test_on": test_on, "max_side": 32}], models=[]
    )
    here("export dataset suite.yaml raw out")
    for exported, original in (("val", "valid"), ("test", "test")):
        stems = (
            {each.stem for each in folder.glob("images/*")}
            for folder in (project.folder / "out" / exported, root / original)
        )
        assert next(stems) == next(stems) != set()


def test_masks_keep_their_values_and_pairs_their_references(here, project):
    project.dataset["classes"] = {"rock": 2, "water": 0, "weed": 1}
    pairs = {"use": "images", "name": "pairs", "root": "test/images", "references": "test/masks"}
    project.write_suite(datasets=[project.dataset, pairs], enhancers=["wb"])
    assert "--dataset" in here("export dataset suite.yaml wb out", status=2)
    here("export dataset suite.yaml wb out --dataset reef")
    here("export dataset suite.yaml wb pairs --dataset pairs")
    mask = read_image(project.folder / "test/masks/test1.png")
    assert np.array_equal(read_image(project.folder / "out/test/masks/test1.png"), mask)
    assert dataset_of("out/suite.yaml").classes == ("rock", "water", "weed")
    assert np.array_equal(read_image(dataset_of("pairs/suite.yaml").splits["all"][1].reference), mask)
