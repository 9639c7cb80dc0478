"""The default network's inputs: the same for a window however the sensor is turned or mirrored.

Each window is rewritten in a frame of its own: up, the main direction of its horizontal movement, and
across that. These operations become part of the ONNX graph, which takes plain SI samples.
"""

from typing import Any

import numpy as np

from wristline_inference.model import RATE_HZ, WINDOW
from wristline_ingest.samples import G
from wristline_training.backend import tf

Tensor = Any
Vector = list[Tensor]  # three tensors, since ONNX Runtime is slow along an axis of length 3

CHANNELS = 16

_EYE = np.eye(WINDOW, dtype=np.float32)
_MEAN = np.full((WINDOW, 1), 1 / WINDOW, np.float32)
_CHANGE = np.diff(_EYE, axis=1, prepend=_EYE[:, :1])
_SUM = (_EYE.cumsum(axis=1) - _EYE / 2) / RATE_HZ
_INTEGRAL = _SUM - _SUM @ _MEAN  # from the window's mean attitude, where small angles hold best


def invariant_channels(samples: Tensor) -> Tensor:
    """(n, WINDOW, 6) samples to (n, WINDOW, CHANNELS), each of a size near 1."""
    axes = tf.unstack(tf.transpose(samples, (2, 0, 1)))
    accel, gyro = [axis * (1 / G) for axis in axes[:3]], axes[3:]

    mean = [axis @ _MEAN for axis in accel]
    up = _unit(mean)
    vertical = _dot(accel, up)
    flat = [a - vertical * u for a, u in zip(accel, up, strict=True)]
    flat_power = _dot(flat, flat)
    # The third moment gives the direction a sign, and a round of power iteration turns it to the main axis.
    forward = _mean_direction(flat, _dot(flat, _mean_direction(flat, flat_power)))
    along = _dot(flat, forward)
    side = _cross(up, forward)
    across = _dot(flat, side)
    # A mirror flips this sign along with `side` and the gyroscope, which are pseudo-vectors.
    hand = tf.sign((across * vertical) @ _MEAN)

    size = _length(accel)
    bounce = size - size @ _MEAN
    steadied = _turn_back(accel, gyro)
    true_vertical = _dot(steadied, _unit([axis @ _MEAN for axis in steadied]))
    true_flat = tf.sqrt(tf.nn.relu(size * size - true_vertical * true_vertical) + 1e-3)
    jerk = _length([axis @ _CHANGE for axis in accel])

    moving = [size - 1, vertical - 1, along, across * hand, tf.sqrt(flat_power + 1e-6)]
    moving += [true_vertical - 1, true_flat]
    turning = [_dot(gyro, up) * hand, _dot(gyro, forward) * hand, _dot(gyro, side), _length(gyro)]
    channels = [
        *(_squash(each * 4) for each in moving),
        *(_squash(each) for each in turning),
        tf.math.log(jerk + 0.01) * 0.7 + 2,
        # Shapes apart from their sizes, so that gentle and brisk gaits look alike.
        *(
            _standardised(each)
            for each in (bounce, along, across * hand, true_vertical - true_vertical @ _MEAN)
        ),
    ]
    return tf.transpose(tf.stack(channels, axis=1), (0, 2, 1))


def _turn_back(accel: Vector, gyro: Vector) -> Vector:
    """Undo the wrist's turning within the window (Rodrigues' formula), which is exact for a swing."""
    turn = [axis @ _INTEGRAL for axis in gyro]
    angle = _length(turn)
    once = _cross(turn, accel)
    twice = _cross(turn, once)
    first, second = tf.sin(angle) / angle, 2 * tf.square(tf.sin(angle * 0.5) / angle)
    return [a + first * b + second * c for a, b, c in zip(accel, once, twice, strict=True)]


def _squash(x: Tensor) -> Tensor:
    """Linear near zero and a square root far out, so that one knock cannot drown a window."""
    return x / tf.sqrt(tf.abs(x) + 0.25)


def _standardised(x: Tensor) -> Tensor:
    return x * tf.math.rsqrt((x * x) @ _MEAN + 0.02**2)


def _mean_direction(vector: Vector, weight: Tensor) -> Vector:
    return _unit([(axis * weight) @ _MEAN for axis in vector])


def _dot(a: Vector, b: Vector) -> Tensor:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _cross(a: Vector, b: Vector) -> Vector:
    return [a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)]


def _length(vector: Vector) -> Tensor:
    return tf.sqrt(_dot(vector, vector) + 1e-8)


def _unit(vector: Vector) -> Vector:
    inverse = tf.math.rsqrt(_dot(vector, vector) + 1e-24)
    return [axis * inverse for axis in vector]
