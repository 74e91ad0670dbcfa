"""A file that another framework wrote gives that framework's own predictions, or is refused."""

import re

import numpy as np
import pytest
import segmentation_models_pytorch as smp
import torch
from pycocotools import mask as coco
from safetensors.torch import load_file
from torchvision.models.detection import FasterRCNN, MaskRCNN
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

from uiebench.errors import InputError
from uiebench.images import read_image, resize


def pictures_of(trial, count=8):
    records = trial.dataset.splits["test"][:count]
    return zip(trial.predict(count), (read_image(each.path) for each in records), strict=True)


def older_name(name):
    name = re.sub(r"(_blocks\.\d)\.0\.", r"\1.", name).replace("head.conv.0.0.", "head.conv.")
    return re.sub(r"mask_head\.(\d)\.0", lambda found: f"mask_head.mask_fcn{int(found[1]) + 1}", name)


@pytest.mark.parametrize(
    ("name", "kind", "named"),
    [
        ("faster-rcnn", FasterRCNN, str),
        pytest.param("mask-rcnn", MaskRCNN, older_name, marks=pytest.mark.slow),
    ],
)
def test_torchvision(trial, lively, same_objects, tmp_path, name, kind, named):
    torch.manual_seed(0)
    backbone = resnet_fpn_backbone(backbone_name="resnet18", weights=None, norm_layer=torch.nn.BatchNorm2d)
    theirs = kind(lively(backbone), 4, min_size=100, max_size=150).eval()
    saved = {named(key): each for key, each in theirs.state_dict().items()}
    theirs.load_state_dict(saved)  # torchvision reads either set of names.
    torch.save(saved, tmp_path / "theirs.pth")
    stock = {"encoder": "resnet18", "channels": None, "rois": None, "finest_stride": None}
    ours = trial(name, weights=tmp_path / "theirs.pth", steps=0, min_size=100, max_size=150, **stock).fit()
    for found, image in pictures_of(ours, 1):
        with torch.no_grad():
            (result,) = theirs([torch.from_numpy(image).permute(2, 0, 1) / 255])
        pairs = same_objects(found, result["boxes"], result["labels"] - 1, result["scores"])
        if found.masks:
            masks = np.array([(coco.decode(found.masks[i]), result["masks"][j, 0] > 0.5) for i, j in pairs])
            assert masks.all(axis=1).sum() / masks.any(axis=1).sum() > 0.97
    assert "`anchor_scale` 8" in ours.model.notes[0]


@pytest.mark.parametrize(
    ("name", "encoder"),
    [("pspnet", "resnet18"), ("deeplabv3plus", "resnet18"), ("unet", "tu-resnet18"), ("fpn", "mit_b0")],
)
def test_smp(trial, lively, tmp_path, name, encoder):
    torch.manual_seed(0)
    theirs = lively(smp.create_model(name, encoder, None, classes=4), 1 / 64)
    with torch.no_grad():  # Or one class would win everywhere.
        scores = theirs(torch.full((1, 3, 64, 96), 110 / 64))
        theirs.segmentation_head[0].bias -= scores.mean(dim=(0, 2, 3))
    torch.save(theirs.state_dict(), tmp_path / "theirs.pth")
    options = {"encoder": encoder, "decoder_channels": None, "size": [96, 64]}
    ours = trial(
        name, weights=tmp_path / "theirs.pth", steps=0, mean=[0, 0, 0], std=[0.25] * 3, **options
    ).fit()
    for found, image in pictures_of(ours, 2):
        with torch.no_grad():
            scores = theirs(torch.from_numpy(resize(image, (96, 64))).permute(2, 0, 1)[None] / 63.75)
        expected = (
            torch.nn.functional.interpolate(scores, image.shape[:2], mode="bilinear")[0].argmax(0).numpy()
        )
        assert np.bincount(expected.ravel()).max() < 0.95 * expected.size
        assert (found == expected).mean() > 0.999
    assert "`size` 96x64" in ours.model.notes[0]
    assert "does not name its classes" in ours.model.notes[1]


def test_our_own_weights_keep_their_anchors_and_size(trial):
    source = trial("faster-rcnn", anchor_scale=2).fit()
    again = trial("faster-rcnn", weights=source.weights, steps=0).fit()
    assert len(again.predict(1)[0])
    assert np.array_equal(again.predict(1)[0].boxes, source.predict(1)[0].boxes)
    with pytest.raises(InputError, match=r"as it was trained, give `size: \[64, 64\]`"):
        trial("faster-rcnn", weights=source.weights, steps=0, size=96).fit()


@pytest.mark.parametrize("name", ["mmseg"])
def test_openmmlab_classes_in_another_order(trial, tmp_path, name):
    source = trial(name).fit()
    meta = {"dataset_meta": {"classes": source.dataset.classes[::-1]}}
    torch.save({"state_dict": load_file(source.weights), "meta": meta}, tmp_path / "theirs.pth")
    ours = trial(name, weights=tmp_path / "theirs.pth", steps=0).fit()
    assert np.array_equal(ours.predict(1)[0], 3 - source.predict(1)[0])


@pytest.mark.parametrize("name", ["yolo-nas"])
def test_super_gradients(trial, scenes, lively, same_objects, tmp_path, name):
    from uiebench_detectors.yolo_nas.model import models

    from super_gradients.training.dataloaders.dataloaders import coco_detection_yolo_format_val  # isort: skip

    (tmp_path / "a.png").write_bytes(scenes.splits["test"][0].path.read_bytes())
    (tmp_path / "a.txt").write_text("0 0.5 0.5 0.4 0.4")
    given = {"data_dir": str(tmp_path), "images_dir": ".", "labels_dir": ".", "input_dim": [96, 96]}
    loader = coco_detection_yolo_format_val(given | {"classes": ["blue", "red", "green"]}, {"num_workers": 0})
    torch.manual_seed(0)
    state = lively(models.get("yolo_nas_s", num_classes=3), scale=1.0).state_dict()
    path = tmp_path / "ckpt_best.pth"

    torch.save({"net": state}, path)
    with pytest.raises(InputError, match="no plain `processing_params`"):
        trial(name, weights=path, steps=0).fit()

    torch.save({"net": state, "processing_params": loader.dataset.get_dataset_preprocessing_params()}, path)
    theirs = models.get("yolo_nas_s", num_classes=3, checkpoint_path=str(path))
    for found, image in pictures_of(trial(name, weights=path, steps=0).fit(), 3):
        result = theirs.predict(
            image, conf=0.01, nms_top_k=1000, max_predictions=100, fuse_model=False, fp16=False
        )
        boxes = result.prediction.bboxes_xyxy.clip(0, np.tile(image.shape[1::-1], 2))
        same_objects(
            found, boxes, np.array([2, 0, 1])[result.prediction.labels], result.prediction.confidence
        )

    further = trial(name, weights=path, steps=1).fit()
    further.predict(1)
    first = scenes.splits["test"][0]
    fed = further.model.seen(further.pictures(1), "cpu")[0].permute(1, 2, 0)
    np.testing.assert_allclose(fed, resize(read_image(first.path), (64, 64))[..., ::-1], atol=1e-3)
