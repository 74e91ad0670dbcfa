# A model that trains all its weights, and DTI-UIE trained for each fold and seed. It needs a GPU.
# Set DATA to the folder that holds SUIM/, and first run, from the checkout: uiebench references benchmarks/suim-references.yaml
name: suim-fpn
datasets:
  - {use: suim, root: "${DATA}/SUIM", max_side: 320, folds: 3}
enhancers:
  - clahe
  - wb
  - ulap
  - fusion
  - wwpf
  - usuir
  - {use: dti-uie, train: {references: ../references/suim/images, preset: small, epochs: 20, batch_size: 32}}
models:
  - {use: fpn, encoder: resnet18, size: 256, steps: 600, batch_size: 16}
seeds: 3
executor: {use: local, jobs_per_gpu: 12}
