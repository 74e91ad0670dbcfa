"""A small semantic FPN, as a user would derive it from a stock config."""

_base_ = "mmseg::sem_fpn/fpn_r50_4xb2-80k_cityscapes-512x1024.py"

model = {
    "data_preprocessor": {"size": (64, 64)},
    "backbone": {"depth": 18, "base_channels": 8, "stem_channels": 8},
    "neck": {"in_channels": [8, 16, 32, 64], "out_channels": 32},
    "decode_head": {"in_channels": [32] * 4, "channels": 32, "dropout_ratio": 0.0},
}
load = [{"type": "LoadImageFromFile"}, {"type": "LoadAnnotations"}]
resize = {"type": "Resize", "scale": (128, 64), "keep_ratio": True}
augment = [{"type": "RandomCrop", "crop_size": (64, 64)}, {"type": "RandomFlip", "prob": 0.5}]
pack = {"type": "PackSegInputs"}
train_dataloader = {"dataset": {"pipeline": [*load, resize, *augment, pack]}}
test_dataloader = {"dataset": {"pipeline": [*load, resize, pack]}}
optim_wrapper = {"optimizer": {"_delete_": True, "type": "AdamW", "lr": 0.01}}
