# The three detectors that trashcan-training.yaml trains, on the videos that it held out. Set DATA to the folder that holds TrashCan/.
name: trashcan-detectors
datasets:
  - use: coco
    name: trashcan
    task: instance
    train: {images: "${DATA}/TrashCan/images", annotations: "${DATA}/TrashCan/instances.json"}
    group_by: vid_\d+
    per_group: 10
    holdout: 0.4
enhancers: [acdc, tebcf, bayesret, pcde, icsp, clahe, wb]  # the first five are those of Awad et al.
metrics: []  # trashcan.yaml has them
models:
  - &rcnn
    use: faster-rcnn
    encoder: resnet18
    size: [320, 192]
    channels: 64
    rois: 32
    finest_stride: 8
    weights: ../weights/faster-rcnn/weights.safetensors
    steps: 0
  - {<<: *rcnn, use: mask-rcnn, weights: ../weights/mask-rcnn/weights.safetensors}
  - {use: yolo-nas, size: [224, 128], weights: ../weights/yolo-nas/weights.safetensors, steps: 0}
