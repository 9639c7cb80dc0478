"""The unit of acceleration shows in the size of gravity."""

import math
from collections import deque
from statistics import median

import numpy as np
from numpy.typing import NDArray

from wristline_ingest.samples import G, Samples
from wristline_ingest.units.names import accel_scale

# Bangle.js prints hundredths of g; the powers of two are the ranges of 10 to 16 bit chips.
_COUNTS = (100, 256, 512, 2048, 4096, 8192, 16384)
_ONE_G = {unit: G / accel_scale(unit) for unit in ("g", "m/s2", "mg", *(f"{n} counts/g" for n in _COUNTS))}
# The mean of a second, in g, is lower while the wrist turns and higher while the arm swings.
_LOWEST, _TYPICAL, _HIGHEST = 0.65, 1.05, 1.55
# Steadiness is the mean's length over the root mean square: near 1 at rest, and 0.5 in a hard run.
_HAS_GRAVITY, AT_REST = 0.42, 0.97
# Once gravity is removed, what is left in m/s² may average 1 too, but it wavers from second to second.
_WAVERS_TO_START, _WAVERS_TO_STOP, _WAVERS_IN_A_RUN = 0.13, 0.25, 0.17
_CALM, _RUNNING = 0.85, 0.56
# Nor can a wrist spend whole seconds with a root mean square this low, or a mean this high, in g.
_WEIGHTLESS, _HEAVY, _RARELY = 0.7, 2.6, 1 / 15
# An analogue sensor reads mid-scale at 0 g, which puts every second's mean near the positive diagonal.
_DIAGONAL = 0.42
_SETTLE_S, _ENOUGH_CALM_S = 20, 8
_OFFSET = (
    "all three axes are large and positive, as an analogue sensor's raw readings are: subtract each axis's "
    "zero, or give --accel-unit if they have none"
)


class AccelEvidence:
    """Weighs the last minute or so, a second at a time."""

    def __init__(self, expected: str | None) -> None:
        self.unit: str | None = None
        self.settled = False
        self.problem: str | None = None
        self._expected = expected
        self._seconds: deque[tuple[float, float]] = deque(maxlen=60)
        self._agreed_s = 0
        self._offset = True

    def add(self, means: list[list[float]], roots: list[float]) -> None:
        """Each second's mean acceleration, and its root mean square."""
        for mean, root in zip(means, roots, strict=True):
            length = math.hypot(*mean)
            self._seconds.append((length, length / root))
            self._offset &= min(mean) > _DIAGONAL * length
        gravity = median(mean for mean, _ in self._seconds)
        steadiness = median(steadiness for _, steadiness in self._seconds)
        resting = [mean for mean, steadiness in self._seconds if steadiness > AT_REST]
        at_rest = _nearest(median(resting)) if len(resting) >= 3 else None
        unit = at_rest or self._in_motion(gravity, steadiness)
        if unit in ("g", "m/s2") and self._often_impossible(_ONE_G[unit]):
            unit = at_rest = None
        if offset := self._offset and gravity > _HIGHEST * G * 2:
            unit = at_rest = None
        self._agreed_s = len(means) + (self._agreed_s if unit == self.unit else 0)
        self.unit = unit
        # Ranges in counts lie a factor of two apart, which only a quiet wrist tells for sure.
        # It also takes one to tell g from m/s² without gravity, so until then the check goes on.
        sure = at_rest or unit == "m/s2" or (unit == "g" and steadiness > _CALM)
        self.settled = self._agreed_s >= _SETTLE_S and bool(sure)
        self.problem = (
            None if unit or len(self._seconds) < 5 else _OFFSET if offset else _explain(gravity, steadiness)
        )

    def _often_impossible(self, one_g: float) -> bool:
        count = sum(
            mean < _WEIGHTLESS * one_g * steadiness or mean > _HEAVY * one_g
            for mean, steadiness in self._seconds
        )
        return count > max(1, _RARELY * len(self._seconds))

    def _in_motion(self, gravity: float, steadiness: float) -> str | None:
        if self._expected and _LOWEST / 1.2 < gravity * accel_scale(self._expected) / G < _HIGHEST * 1.2:
            return self._expected
        unit = _nearest(gravity)
        if unit == "g" and steadiness < _CALM:
            if len(self._seconds) < (4 if self._expected else 2):
                return None
            # A run after a walk moves the mean too, so calm seconds speak alone where there are enough.
            calm = [mean for mean, steadiness in self._seconds if steadiness > _CALM]
            means = calm if len(calm) >= _ENOUGH_CALM_S else [mean for mean, _ in self._seconds]
            usual = median(means)
            wavering = median(abs(mean - usual) for mean in means) / usual
            to_stop = _WAVERS_IN_A_RUN if steadiness < _RUNNING else _WAVERS_TO_STOP
            if wavering > (to_stop if self.unit == "g" else _WAVERS_TO_START):
                return None
        return unit if steadiness > _HAS_GRAVITY or unit in ("m/s2", self.unit) else None


def loses_gravity(samples: Samples, unit: str) -> bool:
    """Whether gravity is missing or far too large in many of these seconds, whatever the first suggest."""
    accel = samples.values[:, :3].astype(np.float64)
    starts = np.flatnonzero(np.diff(np.floor(samples.times), prepend=-np.inf))
    power = np.add.reduceat(np.einsum("ij,ij->i", accel, accel), starts) / np.diff(starts, append=len(accel))
    roots = np.sqrt(power) * accel_scale(unit) / G
    return bool(((roots < _WEIGHTLESS) | (roots > 2 * _HEAVY)).sum() > max(2, _RARELY * len(starts)))


def gravity_unit(values: NDArray[np.float64], closely: bool = False) -> str | None:
    """The unit in which these (n, 3) rows, of unknown rate, hold gravity; `closely` is to a quarter."""
    values = values[np.isfinite(values).all(axis=1) & values.any(axis=1)]
    if not len(values):
        return None
    parts = np.array_split(values, np.clip(len(values) // 40, 1, 60))
    means = [part.mean(axis=0).tolist() for part in parts]
    gravity = median(math.hypot(*mean) for mean in means)
    evidence = AccelEvidence(None)
    evidence.add(means, [math.sqrt(3 * (part * part).mean()) for part in parts])
    unit = evidence.unit
    return None if unit and closely and abs(math.log(gravity / _ONE_G[unit])) > 0.25 else unit


def _nearest(gravity: float) -> str | None:
    fitting = [unit for unit, one_g in _ONE_G.items() if _LOWEST < gravity / one_g < _HIGHEST]
    if "mg" in fitting:
        return "mg"  # far more common than the counts on either side of it
    return min(fitting, key=lambda unit: abs(math.log(gravity / _ONE_G[unit] / _TYPICAL)), default=None)


def _explain(gravity: float, steadiness: float) -> str:
    if steadiness < _HAS_GRAVITY or gravity < G:
        return (
            f"the acceleration averages {gravity:.2g}, so gravity seems to have been removed: record total "
            "acceleration, or give --accel-unit if gravity is in it"
        )
    return f"gravity reads {gravity:.4g}, which fits no known unit: give --accel-unit with the counts in 1 g"
