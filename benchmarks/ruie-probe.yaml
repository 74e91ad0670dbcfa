# Detection on RUIE's 299 labelled images. Set DATA to the folder that holds ruie_voc/.
name: ruie-probe
datasets:
  - use: voc
    name: ruie
    root: "${DATA}/ruie_voc"
    train: "${DATA}/ruie_voc/split_train.txt"
    test: "${DATA}/ruie_voc/split_test.txt"
    folds: 5
enhancers: [clahe, wb]
models: [probe]
seeds: 2
