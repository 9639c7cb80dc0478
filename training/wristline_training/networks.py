"""The activity networks. Each takes SI windows and gives the four `Outputs`."""

from typing import Any

import numpy as np

from wristline_inference.model import LEVELS, TILTS, WINDOW, ActivityMetadata
from wristline_training.backend import keras, tf
from wristline_training.features import Tensor, invariant_channels
from wristline_training.labels import ARM_DOWN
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
    x = _convolution(x, 64, span=6, stride=2)
    for _ in range(2):
        x = layers.Add()([x, _convolution(layers.ZeroPadding1D()(x), 64, span=3, stride=1)])
    x = _convolution(x, 96, span=4, stride=2)
    x = layers.Bidirectional(layers.LSTM(metadata.cells, return_sequences=True, unroll=unroll))(x)
    shared = layers.Dropout(0.1)(layers.GlobalAveragePooling1D()(x))
    hidden = layers.Dense(64, activation="relu")(shared)
    activity = layers.Dense(count, name="activity")(hidden)
    by_tilt = layers.Dense(TILTS * count, kernel_initializer="zeros", name="by_tilt")(hidden)
    return [activity, _energy_head(shared), _tied(by_tilt, metadata.classes), layers.Dense(1)(hidden)]


def _convolution(x: Tensor, filters: int, span: int, stride: int) -> Tensor:
    """As a dense layer on patches, since Muon takes only matrices."""
    length, channels = x.shape[1:]
    steps = (length - span) // stride + 1

    def patches(signal: Tensor) -> Tensor:
        hops = tf.reshape(signal[:, : length - length % stride], (-1, length // stride, stride * channels))
        return tf.concat([hops[:, at : at + steps] for at in range(span // stride)], axis=2)

    x = layers.Dense(filters, use_bias=False)(layers.Lambda(patches)(x))
    return layers.ReLU()(layers.BatchNormalization(momentum=0.95)(x))


def _tied(by_tilt: Tensor, classes: tuple[str, ...]) -> Tensor:
    """The forearm's angle gets no say between walking and stairs: there it only tells data sets apart."""
    tie = np.eye(len(classes), dtype=np.float32)
    gaits = [index for index, name in enumerate(classes) if name in ARM_DOWN]
    tie[np.ix_(gaits, gaits)] = 1 / max(len(gaits), 1)
    tied = layers.Lambda(lambda x: tf.reshape(tf.reshape(x, (-1, len(tie))) @ tie, (-1, TILTS, len(tie))))
    return tied(by_tilt)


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
