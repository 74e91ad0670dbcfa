# For `uiebench references`: three small segmenters vote, by two-fold cross-validation on SUIM's training split.
# Set DATA to the folder that holds SUIM/.
name: suim
datasets:
  - {use: suim, root: "${DATA}/SUIM", max_side: 320}
enhancers: [clahe, wb, ulap, fusion]
models:
  - &voter {use: fpn, encoder: mobilenetv3_small_100.lamb_in1k, decoder_channels: 64, size: 96, steps: 150}
  - {<<: *voter, use: segformer}
  - {<<: *voter, use: deeplabv3plus}
seeds: 1
