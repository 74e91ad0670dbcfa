# Mask R-CNN on a TrashCan subset (200 training and 100 test frames), for a GPU. Not the papers' settings.
name: trashcan
datasets:
  - use: coco
    name: trashcan
    task: instance
    train:
      images: ../../shared/data/trashcan_coco/train
      annotations: ../../shared/data/trashcan_coco/instances_train_trashcan.json
    test:
      images: ../../shared/data/trashcan_coco/val
      annotations: ../../shared/data/trashcan_coco/instances_val_trashcan.json
    group_by: vid_\d+
enhancers: [clahe, wb, udcp, fusion, cbla]
models:
  - {use: mask-rcnn, encoder: resnet18, channels: 128, rois: 128, size: [480, 288], batch_size: 4, steps: 800, learning_rate: 0.0005}
seeds: 3
executor: {use: local, jobs_per_gpu: 6}
