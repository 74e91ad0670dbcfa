# Detection on RUIE's 299 labelled images, which are downloaded.
name: ruie-probe
datasets:
  - {use: ruie, folds: 5}
enhancers: [clahe]
models: [probe]
seeds: 2
