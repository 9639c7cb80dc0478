"""The default network's inputs: the same for a window however the sensor is turned or mirrored.

Each window is rewritten in a frame of its own: up, the main direction of its horizontal movement, and
across that. These operations become part of the ONNX graph, which takes plain SI samples. They work on
(n, axes, time), since ONNX Runtime is slow along a last axis of 3, and on many channels at once, since
with one wrist the number of nodes is the cost.
"""

from typing import Any

import numpy as np

from wristline_inference.model import RATE_HZ, WINDOW
from wristline_ingest.samples import G
from wristline_training.backend import tf

Tensor = Any

_EYE = np.eye(WINDOW, dtype=np.float32)
_MEAN = np.full((WINDOW, 1), 1 / WINDOW, np.float32)
_CENTRE = _EYE - 1 / WINDOW
_CHANGE = np.diff(_EYE, axis=1, prepend=_EYE[:, :1])
_INTEGRAL = (_EYE.cumsum(axis=1) - _EYE / 2) / RATE_HZ @ _CENTRE
_AT_REST = np.array([1, 1, 1, *[0] * 10], np.float32)[:, None]
_SIZES = np.array([*[4] * 7, *[1] * 4, 40, 40], np.float32)[:, None]


def invariant_channels(samples: Tensor) -> Tensor:
    """(n, WINDOW, 6) samples to (n, WINDOW, 18), each channel of a size near 1."""
    accel, gyro = tf.split(tf.transpose(samples, (0, 2, 1)), 2, axis=1)
    accel /= G

    up = _unit(accel @ _MEAN)
    vertical = _dot(up, accel)
    flat = accel - up * vertical
    flat_size = _length(flat)
    # The third moment gives the direction a sign, and a round of power iteration turns it to the main axis.
    forward = _unit(_weighted(flat, _dot(_unit(_weighted(flat, flat_size * flat_size)), flat)))
    side = _cross(up, forward)
    across = _dot(side, flat)
    # A mirror flips this sign along with `side` and the gyroscope, which are pseudo-vectors.
    hand = tf.sign(_weighted(across, vertical @ _CENTRE))
    horizontal = tf.concat([_dot(forward, flat), across * hand], axis=1)
    turning = tf.matmul(tf.concat([up * hand, forward * hand, side], axis=2), gyro, transpose_a=True)

    steadied = _turn_back(accel, gyro)
    true_up = _unit(steadied @ _MEAN)
    true_vertical = _dot(true_up, steadied)
    true_flat = _length(steadied - true_up * true_vertical)
    upward = tf.concat([_length(accel), true_vertical], axis=1)
    speeds = upward @ (_CENTRE @ _INTEGRAL)

    sized = [upward, vertical, horizontal, flat_size, true_flat, turning, _length(gyro), speeds]
    sized = (tf.concat(sized, axis=1) - _AT_REST) * _SIZES
    shapes = tf.concat([upward @ _CENTRE, horizontal], axis=1)
    channels = [
        # Linear near zero and a square root far out, so that one knock cannot drown a window.
        sized / tf.sqrt(tf.abs(sized) + 0.25),
        # Shapes apart from their sizes, so that gentle and brisk gaits look alike.
        shapes / tf.sqrt((shapes * shapes) @ _MEAN + 0.02**2),
        tf.math.log(_length(accel @ _CHANGE) + 0.01) * 0.7 + 2,
    ]
    return tf.transpose(tf.concat(channels, axis=1), (0, 2, 1))


def _turn_back(accel: Tensor, gyro: Tensor) -> Tensor:
    """Undo the wrist's turning from its mean attitude (Rodrigues' formula), which is exact for a swing."""
    turn = gyro @ _INTEGRAL
    angle = _length(turn) + 1e-9
    axis = turn / angle
    about = axis * tf.reduce_sum(axis * accel, axis=1, keepdims=True)
    return about + tf.cos(angle) * (accel - about) + tf.sin(angle) * _cross(axis, accel)


def _weighted(signals: Tensor, weights: Tensor) -> Tensor:
    """The sum over time."""
    return tf.reduce_sum(signals * weights, axis=2, keepdims=True)


def _dot(direction: Tensor, signals: Tensor) -> Tensor:
    return tf.matmul(tf.reshape(direction, (-1, 1, 3)), signals)


def _cross(a: Tensor, b: Tensor) -> Tensor:
    def rolled(vector: Tensor) -> Tensor:
        return tf.gather(vector, [1, 2, 0], axis=1)

    return rolled(a * rolled(b) - rolled(a) * b)


def _length(vector: Tensor) -> Tensor:
    return tf.sqrt(tf.reduce_sum(vector * vector, axis=1, keepdims=True))


def _unit(vector: Tensor) -> Tensor:
    return vector / (_length(vector) + 1e-12)
