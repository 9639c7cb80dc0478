"""The posture network, and its fitting."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wristline_inference.posture import SIDE
from wristline_training.backend import keras
from wristline_training.corpus import Progress
from wristline_training.posture.augment import vary
from wristline_training.posture.images import Images
from wristline_training.posture.recipe import Recipe

layers = keras.layers

_BLOCKS = ((32, "tanh"), (32, "relu"), (28, "relu"))
_PUBLISHED_BATCH = 360
_BATCH = 32


def build_network(recipe: Recipe, classes: int) -> Any:
    x = images = keras.Input((SIDE, SIDE, 1))
    if not recipe.published:
        x = _local_contrast(x)
    for (filters, activation), dropout in zip(_BLOCKS, recipe.dropout, strict=False):
        x = layers.MaxPooling2D()(layers.Conv2D(filters, 3, padding="same", activation=activation)(x))
        if recipe.momentum is not None:
            x = layers.BatchNormalization(momentum=recipe.momentum)(x)
        x = layers.Dropout(dropout)(x)
    x = layers.Dropout(recipe.dropout[-1])(layers.Dense(128, activation="relu")(layers.Flatten()(x)))
    return keras.Model(images, layers.Dense(classes, activation="softmax")(x))


def _local_contrast(images: Any) -> Any:
    """Each pixel against its surroundings, which removes most of the lighting."""
    around = layers.AveragePooling2D(7, strides=1, padding="same")
    detail = images - around(images)
    return detail / keras.ops.sqrt(around(detail * detail) + 1e-3)


def fit(images: Images, recipe: Recipe, seed: int, progress: Progress = lambda _: None) -> Any:
    """A network whose outputs are the labels in alphabetical order."""
    keras.utils.set_random_seed(seed)
    rng = np.random.default_rng(seed)
    classes, answers = np.unique(images.labels, return_inverse=True)
    network = build_network(recipe, len(classes))
    rate = 0.001 if recipe.published else keras.optimizers.schedules.CosineDecay(0.003, recipe.steps)
    network.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy", jit_compile=False)
    batches = _batches(answers, recipe, rng)
    for done, rows in enumerate(batches, 1):
        pixels = images.pixels[rows]
        network.train_on_batch(pixels if recipe.published else vary(pixels, rng), answers[rows])
        progress(done / len(batches))
    return network


def _batches(
    answers: NDArray[np.intp], recipe: Recipe, rng: np.random.Generator
) -> Sequence[NDArray[np.intp]]:
    count = len(answers)
    if recipe.published:
        cuts = range(_PUBLISHED_BATCH, count, _PUBLISHED_BATCH)
        return [rows for _ in range(recipe.epochs) for rows in np.split(rng.permutation(count), cuts)]
    evenly = 1 / np.bincount(answers)[answers]
    return list(rng.choice(count, (recipe.steps, _BATCH), p=evenly / evenly.sum()))
