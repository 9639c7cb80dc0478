"""The histogram networks, compiled."""

from typing import Any

import numpy as np

from wristline_inference.histogram import BINS, CUBE, PLANES
from wristline_training.backend import keras
from wristline_training.histogram.recipe import Recipe

layers = keras.layers


def build_network(recipe: Recipe, classes: int) -> Any:
    keras.utils.set_random_seed(recipe.seed)
    return _published(classes) if recipe.published else _default(classes, recipe.steps)


def _published(classes: int) -> Any:
    stack = [keras.Input(CUBE)]
    for _ in range(3):
        stack += [layers.Conv3D(32, 5), layers.LeakyReLU(0.2)]
    stack += [layers.Flatten(), layers.Dense(256), layers.LeakyReLU(0.2), layers.Dropout(0.5)]
    network = keras.Sequential([*stack, layers.Dense(classes, activation="softmax", dtype="float32")])
    rate = keras.optimizers.schedules.InverseTimeDecay(0.002, decay_steps=1, decay_rate=0.0001)
    network.compile(keras.optimizers.Adamax(rate), "categorical_crossentropy", jit_compile=False)
    return network


def _default(classes: int, steps: int) -> Any:
    """One fixed convolution blurs and halves each plane: learnt ones cost more and scored no better."""
    tent = np.maximum(1 - np.abs(np.arange(BINS)[:, None] - np.arange(0, BINS, 2)) / 2, 0)
    blur = np.kron(tent, tent).astype(np.float32) / 16
    counts = keras.Input(PLANES)
    # The root lets a rare gesture, such as one sip in ten seconds, weigh against the rest of the window.
    x = keras.ops.sqrt(keras.ops.matmul(layers.Reshape((PLANES[0], BINS**2))(counts), blur) + 0.01)
    for layer in (
        layers.Dropout(0.1, noise_shape=(None, PLANES[0], 1)),
        layers.Flatten(),
        layers.Dense(96, use_bias=False),
        layers.BatchNormalization(momentum=0.9),
        layers.ReLU(),
        layers.Dropout(0.2),
        layers.Dense(128, activation="relu"),
        layers.Dropout(0.2),
        layers.Dense(classes, activation="softmax"),
    ):
        x = layer(x)
    network = keras.Model(counts, x)
    optimizer = keras.optimizers.AdamW(
        keras.optimizers.schedules.CosineDecay(0.003, steps), weight_decay=0.05
    )
    network.compile(optimizer, keras.losses.CategoricalCrossentropy(label_smoothing=0.05), jit_compile=False)
    return network
