# A small model that trains all its weights, and the small DTI-UIE trained for each fold and seed, sized for a CPU.
# Set DATA to the folder that holds SUIM/. First run, from the checkout: uiebench references benchmarks/suim-references.yaml
name: suim-fpn
datasets:
  - {use: suim, root: "${DATA}/SUIM", max_side: 320, folds: 2}
enhancers:
  - clahe
  - wb
  - ulap
  - fusion
  - wwpf
  - usuir
  - {use: dti-uie, max_side: 128, train: {references: ../references/suim/images, preset: small, size: 96, steps: 500}}
models:
  - {use: fpn, encoder: mobilenetv3_small_100.lamb_in1k, decoder_channels: 64, size: 128, steps: 400, learning_rate: 0.003}
seeds: 2
