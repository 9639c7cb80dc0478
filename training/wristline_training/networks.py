"""The activity networks. Each takes SI windows and gives the four `Outputs`."""

from typing import Any

import numpy as np

from wristline_inference.model import LEVELS, TILTS, WINDOW, ActivityMetadata
from wristline_training.backend import keras, tf
from wristline_training.features import Tensor, invariant_channels
from wristline_training.labels import ARM_DOWN
from wristline_training.recipe import DEFAULT_ARCH

layers = keras.layers

_FILTERS = 96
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
    # As an image of one row, for which ONNX Runtime has its fastest convolutions.
    x = layers.Lambda(lambda x: tf.expand_dims(invariant_channels(x), 1))(samples)
    x = _convolution(x, span=6, stride=2)
    for _ in range(2):
        x = layers.Add()([x, _convolution(x, span=3, stride=1)])
    x = layers.Lambda(lambda x: tf.squeeze(x, 1))(_convolution(x, span=4, stride=2))
    x = layers.Bidirectional(layers.LSTM(metadata.cells, return_sequences=True, unroll=unroll))(x)
    shared = layers.Dropout(0.1)(layers.GlobalAveragePooling1D()(x))
    hidden = layers.Dense(64, activation="relu")(shared)
    activity = layers.Dense(count, name="activity")(hidden)
    by_tilt = layers.Dense(TILTS * count, kernel_initializer="zeros", name="by_tilt")(hidden)
    return [activity, _energy_head(shared), _tied(by_tilt, metadata.classes), layers.Dense(1)(hidden)]


def _convolution(x: Tensor, span: int, stride: int) -> Tensor:
    return layers.Activation("silu")(layers.BatchNormalization(momentum=0.95)(_Filters(span, stride)(x)))


class _Filters(keras.layers.Layer):  # type: ignore[misc]
    """Keras's Conv2D, but with the kernel kept as a matrix, since Muon takes nothing else."""

    def __init__(self, span: int, stride: int) -> None:
        super().__init__()
        self.span, self.stride = span, stride

    def build(self, shape: tuple[int, ...]) -> None:
        self.kernel = self.add_weight((self.span * shape[-1], _FILTERS), name="kernel")

    def call(self, x: Tensor) -> Tensor:
        kernel = tf.reshape(self.kernel, (1, self.span, -1, _FILTERS))
        return tf.nn.conv2d(x, kernel, (1, self.stride), "SAME" if self.stride == 1 else "VALID")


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
