"""The unit of rotation shows in whether it explains how gravity turns, and sooner, roughly, in its size."""

from collections import deque
from statistics import median

import numpy as np
from numpy.typing import NDArray

from wristline_ingest.units.names import gyro_scale

Floats = NDArray[np.float64]

_COUNTS = (16.4, 32.8, 65.5, 131, 262)
_FORWARD = ("rad/s", "deg/s", "mdeg/s", *(f"{n} counts/dps" for n in _COUNTS))
# A chip with left-handed axes, such as the LSM9DS1, turns against its own accelerometer.
_UNITS = (*_FORWARD, *(f"-{unit}" for unit in _FORWARD))
_SCALES = np.array([gyro_scale(unit) for unit in _UNITS])

# A moving wrist turns at about 4 rad/s for each g by which its acceleration varies.
_RATIOS = {"rad/s": (0.8, 20.0), "deg/s": (50.0, 1000.0), "mdeg/s": (8e4, 1e6)}
_MOVING_G = 0.08
_TURN_DEG = 25.0
_SETTLE_TURNS, _GIVE_UP_TURNS = 3, 10
# The median error of the right unit, as a share of the turn, and how far behind the next best must be.
_EXPLAINED, _UNEXPLAINED, _MARGIN = 0.45, 0.75, 0.2
_STEPS = 64


class GyroEvidence:
    """`unit` is the best reading so far, or None while the gyroscope must be left out."""

    def __init__(self, expected: str | None) -> None:
        self.unit = expected
        self.basis = "expected" if expected else None
        """What `unit` rests on: `expected`, `size` or `turns`."""
        self.problem: str | None = None
        self._ratios: deque[float] = deque(maxlen=31)
        self._errors: deque[Floats] = deque(maxlen=15)

    @property
    def settled(self) -> bool:
        return self.basis == "turns"

    @property
    def sized(self) -> bool:
        """Whether size has told what it can."""
        return len(self._ratios) >= 8

    def forget_expected(self) -> None:
        if self.basis == "expected":
            self.unit = self.basis = None

    def add_sizes(self, rotations: list[float], variations_g: list[float], counted: bool) -> bool:
        """Each second's root mean square of rotation and of varying acceleration. True if the wrist moved.

        Where acceleration is `counted`, large numbers are counts too, whose range only turns can tell.
        """
        moving = [r / v for r, v in zip(rotations, variations_g, strict=True) if v > _MOVING_G and r > 0]
        self._ratios.extend(moving)
        if moving and not self.problem:
            ratio = median(self._ratios)
            unit = next((unit for unit, (low, high) in _RATIOS.items() if low < ratio < high), None)
            unit = None if counted and unit == "mdeg/s" else unit
            too_large = self.unit in _RATIOS and ratio > 2 * _RATIOS[self.unit][1]
            if too_large or (unit and len(self._ratios) >= 2):
                self.unit, self.basis = unit, unit and "size"
        return bool(moving)

    def add_turn(self, times: Floats, values: Floats, means: Floats) -> None:
        """An unbroken stretch of about 4 s, with the mean acceleration of each of its quarters."""
        turn = float(_angle_deg(means[0], means[-1]))
        if turn < _TURN_DEG:
            return
        self._errors.append(_drift_deg(times, values) / turn)
        if len(self._errors) < _SETTLE_TURNS:
            return
        errors = np.median(self._errors, axis=0)
        best, second = np.argsort(errors)[:2]
        if errors[best] < _EXPLAINED and errors[second] - errors[best] > _MARGIN:
            self.unit, self.basis, self.problem = _UNITS[best], "turns", None
        elif errors[best] > _UNEXPLAINED and len(self._errors) >= _GIVE_UP_TURNS:
            self.unit = self.basis = None
            self.problem = (
                "the gyroscope is left out: in no unit does it explain how gravity turns. Check that its "
                "axes are the accelerometer's, or give --gyro-unit"
            )


def turn_starts(accel: NDArray[np.float32], second: int, length_s: int) -> list[int]:
    """The rows at which separate stretches begin in which gravity turns, `second` rows being a second."""
    sums = np.add.reduceat(accel, np.arange(0, len(accel) - second + 1, second)).astype(np.float64)
    angles = _angle_deg(sums[: 1 - length_s], sums[length_s - 1 :])
    starts: list[int] = []
    for start in np.flatnonzero(angles > _TURN_DEG).tolist():
        if not starts or start >= starts[-1] + length_s:
            starts.append(start)
    return [start * second for start in starts]


def _drift_deg(times: Floats, values: Floats) -> Floats:
    """For each unit, how far gravity moves from the first quarter to the last once turns are undone."""
    edges = np.linspace(0, len(times), min(len(times) // 4 * 4, _STEPS), endpoint=False).astype(np.intp)
    counts = np.diff(edges, append=len(times))[:, None]
    steps = np.add.reduceat(values, edges) / counts
    turned = steps[:, 3:] * counts * (times[-1] - times[0]) / (len(times) - 1)
    # A step's acceleration belongs to its middle, so half of two neighbouring turns lies between them.
    between = np.vstack([np.zeros(3), (turned[:-1] + turned[1:]) / 2])
    size = np.linalg.norm(between, axis=1)
    x, y, z = (between / np.maximum(size, 1e-12)[:, None]).T
    half = _SCALES[:, None] * size / 2
    # A rotation is the quaternion a + b·j with complex a and b. Doubling gives every running product.
    a, b = np.cos(half) + 1j * np.sin(half) * x, np.sin(half) * (y + 1j * z)
    span = 1
    while span < len(size):
        a1, b1, a2, b2 = a[:, :-span], b[:, :-span], a[:, span:], b[:, span:]
        a[:, span:], b[:, span:] = a1 * a2 - b1 * b2.conj(), a1 * b2 + b1 * a2.conj()
        span *= 2
    u, v = 1j * steps[:, 0], steps[:, 1] + 1j * steps[:, 2]
    p, q = a * u - b * v.conj(), a * v + b * u.conj()
    along, across = p * a.conj() + q * b.conj(), q * a - p * b
    fixed = np.stack([along.imag, across.real, across.imag], axis=-1)
    quarter = len(size) // 4
    return _angle_deg(fixed[:, :quarter].sum(axis=1), fixed[:, -quarter:].sum(axis=1))


def _angle_deg(u: Floats, v: Floats) -> Floats:
    lengths = np.sqrt((u * u).sum(axis=-1) * (v * v).sum(axis=-1))
    angles: Floats = np.degrees(np.arccos(np.clip((u * v).sum(axis=-1) / np.maximum(lengths, 1e-30), -1, 1)))
    return angles
