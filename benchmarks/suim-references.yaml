# For `uiebench references`: three seeds of `probe` vote, by two-fold cross-validation. suim-fpn.yaml trains DTI-UIE on the result.
# Set DATA to the folder that holds SUIM/.
name: suim
datasets:
  - {use: suim, root: "${DATA}/SUIM", max_side: 320, folds: 3}  # with folds, every image gets a reference
enhancers: [clahe, wb, ulap, fusion, wwpf, usuir]
models: [probe]
seeds: 3
