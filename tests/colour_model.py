"""A real but tiny model, as a plugin: a pixel takes the class whose mean colour is nearest."""

import numpy as np
from safetensors.numpy import load_file, save_file

import uiebench
from uiebench.images import resize


@uiebench.model("colours", tasks=("semantic",))
class NearestColour:
    def __init__(self, task, classes, training):
        self.count, self.training = len(classes), training

    def fit(self, train, run):
        pixels, masks = train.pixels(self.training.size), train.masks(self.training.size)
        means = load_file(run.start)["means"] if run.start else np.zeros((self.count, 3))
        for index in np.random.default_rng(run.seed).integers(len(train), size=run.steps):
            for label in np.unique(masks[index]):
                means[label] += 0.5 * (pixels[index][masks[index] == label].mean(0) - means[label])
        save_file(
            {"means": means, "steps": np.array([run.steps]), "images": np.array([len(train)])}, run.weights
        )

    def predict(self, weights, pictures):
        means = load_file(weights)["means"]
        for picture in pictures:
            image = resize(picture.read(), picture.size)
            yield np.linalg.norm(image[:, :, None] - means, axis=3).argmin(2).astype(np.uint8)
