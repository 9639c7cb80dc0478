"""The activity networks. Each takes SI windows and gives the four `Outputs`."""

from typing import Any

import numpy as np

from wristline_inference.model import LEVELS, TILTS, WINDOW, ActivityMetadata
from wristline_training.backend import keras, tf
from wristline_training.features import Tensor, invariant_channels
from wristline_training.recipe import DEFAULT_ARCH

layers = keras.layers

_NEVER = -10.0


def build_network(metadata: ActivityMetadata, *, unroll: bool = False) -> Any:
    """An unrolled LSTM trains faster; a rolled one exports as ONNX's fused node. Their weights are alike."""
    samples = keras.Input((WINDOW, 6))
    mean, scale = np.array(metadata.mean, np.float32), np.array(metadata.scale, np.float32)
    normalised = layers.Lambda(lambda x: (x - mean) / scale)(samples) if mean.any() else samples
    build = _ours if metadata.arch == DEFAULT_ARCH else _published
    return keras.Model(samples, build(normalised, metadata, unroll))


def _ours(samples: Tensor, metadata: ActivityMetadata, unroll: bool) -> list[Tensor]:
    count = len(metadata.classes)
    x = layers.Lambda(invariant_channels)(samples)
    x = layers.Conv1D(48, 4, strides=2, activation="relu")(x)
    x = layers.Conv1D(64, 4, strides=2, activation="relu")(x)
    x = layers.Bidirectional(layers.LSTM(metadata.cells, return_sequences=True, unroll=unroll))(x)
    shared = layers.Dropout(0.2)(layers.GlobalAveragePooling1D()(x))
    hidden = layers.Dense(64, activation="relu")(shared)
    activity = layers.Dense(count, name="activity")(hidden)
    by_tilt = layers.Dense(TILTS * count, kernel_initializer="zeros", name="by_tilt")(hidden)
    return [activity, _energy_head(shared), layers.Reshape((TILTS, count))(by_tilt), layers.Dense(1)(hidden)]


def _published(samples: Tensor, metadata: ActivityMetadata, unroll: bool) -> list[Tensor]:
    if metadata.arch == "cnn":
        x = samples
        for _ in range(2):
            x = layers.MaxPooling1D(2)(layers.Conv1D(metadata.cells, 5, activation="relu")(x))
        x = layers.Flatten()(x)
    else:
        lstm = layers.LSTM(metadata.cells, unroll=unroll)
        x = (layers.Bidirectional(lstm) if metadata.arch == "bilstm" else lstm)(samples)
    shared = layers.Dropout(0.5)(x)
    activity = layers.Dense(len(metadata.classes), name="activity")(shared)
    # These networks know nothing of mountings: no tilt changes their answer, and the arm never hangs.
    by_tilt = layers.Lambda(lambda x: tf.stack([x * 0] * TILTS, axis=1))(activity)
    hangs = layers.Lambda(lambda x: x[:, :1] * 0 + _NEVER)(activity)
    return [activity, _energy_head(shared), by_tilt, hangs]


def _energy_head(shared: Tensor) -> Tensor:
    return layers.Dense(LEVELS)(layers.Dropout(0.2)(layers.Dense(32, activation="relu")(shared)))
