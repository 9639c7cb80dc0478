"""Windows split into gravity and movement, and the ways in which a movement is changed."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wristline_inference.model import RATE_HZ, WINDOW, Floats
from wristline_inference.mounting import unit

Mask = NDArray[np.bool_]

_MEAN = np.full((1, WINDOW), 1 / WINDOW, np.float32)
_SECONDS = np.arange(WINDOW, dtype=np.float32)[:, None] / RATE_HZ
_BANK = 4096
_ARM_M = 0.5
_SWING_PULL_MS2 = 6  # above this it is the wrist that turns, and not the whole arm


class Strokes(NamedTuple):
    """The least and the most of each."""

    period_s: tuple[float, float]
    slope_rad: tuple[float, float]
    knock_s: tuple[float, float]


class Movement:
    """Each method changes the windows in `rows`, in place."""

    def __init__(self, windows: Floats, rng: np.random.Generator) -> None:
        self._rng = rng
        self._gravity = _MEAN @ windows
        self._gravity[..., 3:] = 0
        self._up = _unit(self._gravity[:, 0, :3])
        self._moving = windows - self._gravity

    def windows(self) -> Floats:
        whole: Floats = self._moving + self._gravity
        return whole

    def resize(self, vertical: np.ndarray, horizontal: np.ndarray, turning: np.ndarray) -> None:
        """Scale every window, by a factor each."""
        upward = self._up[:, :, None] * self._up[:, None]
        matrix = np.zeros((len(upward), 6, 6), np.float32)
        matrix[:, :3, :3] = _each(vertical) * upward + _each(horizontal) * (np.eye(3) - upward)
        matrix[:, 3:, 3:] = _each(turning) * np.eye(3)
        self._moving = self._moving @ matrix

    def change_swing(self, rows: Mask, factor: np.ndarray) -> None:
        """Add what an arm that swings `factor` times as far pulls on the wrist, as a pendulum does."""
        up, turning = self._up[rows, None], self._moving[rows, :, 3:]
        swinging = np.vecdot(turning, turning) - np.vecdot(turning, up) ** 2
        pull = np.minimum(_ARM_M * swinging, _SWING_PULL_MS2)[..., None]
        self._moving[rows, :, :3] += _each(factor**2 - 1) * pull * up

    def reach(self, rows: Mask, strokes: Strokes) -> None:
        """The hand rests on something, moves to its next hold, and lands there with a knock."""
        count, up = rows.sum(), self._up[rows, None]
        between = partial(self._between, count)
        period_s = between(*strokes.period_s)
        stroke_s = np.minimum(period_s, 1.5) * between(0.35, 0.7)
        elapsed_s = (_SECONDS + period_s * between(0, 1)) % period_s
        phase = np.pi * np.minimum(elapsed_s / stroke_s, 1)
        lifted = np.maximum(np.sin(phase), 0)
        moving = self._moving[rows] * (between(0.1, 0.5) + 0.8 * np.sqrt(lifted))

        level = _unit(np.cross(up, self._rng.normal(size=up.shape)))
        slope = between(*strokes.slope_rad) * np.sign(between(-1, 1))
        moving[..., :3] += (level * np.cos(slope) + up * np.sin(slope)) * np.sin(2 * phase) * between(1, 6)
        knock = np.exp(-(((elapsed_s - stroke_s) / between(*strokes.knock_s)) ** 2)) * between(0, 2)
        moving[..., :3] += knock * (3 * up + np.cos(slope) * self._rng.normal(0, 1.7, up.shape))
        self._moving[rows] = moving
        self._turn(rows, lifted**2 * np.cos(slope) * _each(self._rng.normal(0, 0.3, count)))

    def tip_over(self, rows: Mask) -> None:
        """Turn the movement by about a right angle, and leave gravity where it is."""
        axis = _unit(np.cross(self._up[rows], self._rng.normal(size=(rows.sum(), 3))))
        self._moving[rows] = _turned(self._moving[rows], axis, self._between(len(axis), 1.2, 1.9))

    def add_gestures(self, rows: Mask, gestures: Floats) -> None:
        """Lay other windows' movements on top, each weaker than the one that it joins."""
        gestures = gestures - _MEAN @ gestures
        wanted = spread(self._moving[rows]) * self._rng.uniform(0, 0.7, len(gestures))
        self._moving[rows] += gestures * _each(np.minimum(wanted / (spread(gestures) + 1e-3), 1))

    def fidget(self, rows: Mask, gestures: Floats) -> None:
        """A moment of another window's movement, too short to be work."""
        count, gestures = len(gestures), gestures - _MEAN @ gestures
        at_s, width_s = self._between(count, 0, 2), self._between(count, 0.15, 0.5)
        size = np.minimum(self._rng.uniform(0.5, 3, count) / (spread(gestures) + 1e-3), 1)
        self._moving[rows] += gestures * np.exp(-(((_SECONDS - at_s) / width_s) ** 2)) * _each(size)

    def add_jolts(self, rows: Mask) -> None:
        """Noise that grows with the movement, as from a loose strap."""
        size = spread(self._moving[rows]) * self._rng.random(rows.sum()) ** 2 / 6
        self._moving[rows] += noise(size, self._rng)

    def steer(self, rows: Mask) -> None:
        """The wearer turns corners, which only the gyroscope sees."""
        self._moving[rows, :, 3:] += 1.3 * _wandering(rows.sum(), self._rng) * self._up[rows, None]

    def twist(self, rows: Mask, radians: float) -> None:
        """The wrist slowly turns about some axis as it moves."""
        self._turn(rows, radians * _wandering(rows.sum(), self._rng))

    def shake(self, rows: Mask, sizes: tuple[float, float]) -> None:
        """A simulated road: broad noise, mostly vertical, with one resonance. `sizes` bound it in m/s²."""
        count = rows.sum()
        hertz = np.fft.rfftfreq(2 * WINDOW, 1 / RATE_HZ)[:, None]
        peak = _each(np.exp(self._rng.uniform(np.log(1.2), np.log(10), count)))
        shape = 0.25 + 1 / (1 + (3 * (hertz / peak - 1)) ** 2)
        spectrum = np.fft.rfft(self._rng.normal(size=(count, 2 * WINDOW, 4)), axis=1) * shape
        road = np.fft.irfft(spectrum, axis=1)[:, :WINDOW]
        road *= _each(self._rng.uniform(*sizes, count) / np.sqrt((road * road).mean(axis=(1, 2))))
        self._moving[rows, :, :3] += road[..., :1] * self._up[rows, None] + 0.5 * road[..., 1:]

    def _between(self, count: int, low: float, high: float) -> Floats:
        return _each(self._rng.uniform(low, high, count))

    def _turn(self, rows: Mask, angle: Floats) -> None:
        axis = _unit(self._rng.normal(size=(len(angle), 3)))
        turned = _turned(self._moving[rows] + self._gravity[rows], axis, _MEAN @ angle - angle)
        turned[..., 3:] += np.gradient(angle, 1 / RATE_HZ, axis=1) * axis[:, None]
        self._moving[rows] = turned - self._gravity[rows]


def spread(windows: Floats) -> Floats:
    """The root mean square of each window's acceleration about its mean, in m/s²."""
    moving = (windows - _MEAN @ windows)[..., :3]
    size: Floats = np.sqrt(np.einsum("nta,nta->n", moving, moving) / WINDOW)
    return size


def noise(sizes: np.ndarray, rng: np.random.Generator) -> Floats:
    return _noises()[rng.integers(_BANK, size=len(sizes))] * _each(sizes)


@cache
def _noises() -> Floats:
    return (np.random.default_rng(0).normal(size=(_BANK, WINDOW, 6)) * (1, 1, 1, 0.2, 0.2, 0.2)).astype("f")


def _wandering(count: int, rng: np.random.Generator) -> Floats:
    """(count, WINDOW, 1): slow random curves, of a size near 1."""
    return _curves()[rng.integers(_BANK, size=count)]


@cache
def _curves() -> Floats:
    rng = np.random.default_rng(0)
    hertz = rng.uniform(0.1, 0.9, (_BANK, 3, 1))
    waves = np.sin(2 * np.pi * (hertz * _SECONDS[:, 0] + rng.random(hertz.shape)))
    curves: Floats = (waves * rng.normal(0, 0.3 / (hertz + 0.2))).sum(axis=1)[..., None].astype("f")
    return curves


def _turned(windows: Floats, axis: Floats, angle: Floats) -> Floats:
    """Both sensors' vectors turned about `axis`, by Rodrigues' formula."""
    cross = np.zeros((len(axis), 6, 6), np.float32)
    cross[:, :3, :3] = cross[:, 3:, 3:] = np.cross(axis[:, None], np.eye(3))
    across = windows @ cross
    turned: Floats = windows + np.sin(angle) * across + (1 - np.cos(angle)) * (across @ cross)
    return turned


def _each(values: ArrayLike) -> Floats:
    return np.asarray(values, np.float32)[:, None, None]


def _unit(vectors: np.ndarray) -> Floats:
    return unit(vectors).astype(np.float32)
