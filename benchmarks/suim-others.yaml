# The built-in enhancers that suim.yaml leaves out, as far as their weights could be had.
# Set DATA to the folder that holds SUIM/.
name: suim-others
datasets:
  - {use: suim, root: "${DATA}/SUIM", max_side: 320, folds: 5}
enhancers: [wb-stretch, dcp, rghs, gdcp, mlle, usuir, tfuie, mobileie, fa-plus, deep-wavenet]
models: [probe]
protocol: [retrain, frozen]
seeds: 3
