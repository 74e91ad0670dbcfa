"""A small Mask R-CNN, as a user would derive it from a stock config."""

_base_ = "mmdet::mask_rcnn/mask-rcnn_r50_fpn_1x_coco.py"

model = {
    "backbone": {"depth": 18, "base_channels": 8, "frozen_stages": -1, "norm_eval": False},
    "neck": {"in_channels": [8, 16, 32, 64], "out_channels": 16},
    "rpn_head": {"in_channels": 16, "feat_channels": 16, "anchor_generator": {"scales": [3]}},
    "roi_head": {
        "bbox_roi_extractor": {"out_channels": 16},
        "bbox_head": {"in_channels": 16, "fc_out_channels": 64},
        "mask_roi_extractor": {"out_channels": 16},
        "mask_head": {"in_channels": 16, "conv_out_channels": 16, "num_convs": 1},
    },
    "train_cfg": {"rpn_proposal": {"nms_pre": 64, "max_per_img": 32}, "rcnn": {"sampler": {"num": 16}}},
    "test_cfg": {"rpn": {"nms_pre": 32, "max_per_img": 32}},
}
load = [{"type": "LoadImageFromFile"}, {"type": "LoadAnnotations", "with_bbox": True, "with_mask": True}]
resize = {"type": "Resize", "scale": (96, 64), "keep_ratio": True}
pack = {"type": "PackDetInputs"}
train_dataloader = {"dataset": {"pipeline": [*load, resize, {"type": "RandomFlip", "prob": 0.5}, pack]}}
test_dataloader = {"dataset": {"pipeline": [*load, resize, pack]}}
optim_wrapper = {"optimizer": {"_delete_": True, "type": "AdamW", "lr": 0.005}}
