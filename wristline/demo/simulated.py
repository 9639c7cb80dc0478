"""Simulated couriers: a few harmonics for each activity, plus noise.

benchmarks/fit_gait.py fits the harmonics to real people, whom gaits.json credits. The signals serve the
demo and tests of plumbing. They say nothing about accuracy.
"""

import json
import math
from bisect import bisect_right
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wristline_ingest.samples import RATE_HZ, Samples

Array = NDArray[np.float64]

GAITS_FILE = Path(__file__).with_name("gaits.json")

# A round is a walk and then one of these. The script repeats after `_ROUNDS` of them.
_ERRANDS = (
    ("upstairs", "stand", "downstairs"),
    ("run",),
    ("other", "stand"),
    ("sit",),
)
_ROUNDS = 16
_BOUT_S = (7, 15)
_BLEND_S = 0.4
_NOISE_SHARE = 0.4  # most of what a fit leaves over is uneven stepping, which white noise would overstate
_SENSOR_NOISE = (0.02, 0.02, 0.02, 0.005, 0.005, 0.005)


@dataclass(frozen=True, slots=True)
class _Gait:
    period_s: float
    noise: Array
    terms: Array
    """The mean, then each harmonic's cosine, then each one's sine, by axis. The hanging arm reads +x."""


class SimulatedCourier:
    """The seed decides the script, the pace, the wrist and how the sensor is strapped on."""

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng(seed)
        errands = np.concatenate([rng.permutation(len(_ERRANDS)) for _ in range(_ROUNDS // len(_ERRANDS))])
        self._script = [activity for errand in errands for activity in ("walk", *_ERRANDS[errand])]
        self._ends_s: list[float] = rng.uniform(*_BOUT_S, len(self._script)).cumsum().tolist()
        self._pace = rng.uniform(0.94, 1.06)
        self._noise_offset = int(rng.integers(len(_noise())))
        # Any orthogonal matrix is a mounting. A mirror is the other wrist, where turning changes sign.
        turn = np.linalg.qr(rng.normal(size=(3, 3)))[0] * rng.choice([-1, 1], 3)
        self._mounting = np.kron(np.diag([1, np.linalg.det(turn)]), turn)

    def activity(self, time_s: float) -> str:
        """What the script has the courier do."""
        return self._script[self._bout(time_s) % len(self._script)]

    def samples(self, start_s: float, end_s: float) -> Samples:
        """The 25 Hz samples from `start_s` up to `end_s`. They are the same however time is cut up."""
        indices = np.arange(math.ceil(start_s * RATE_HZ), math.ceil(end_s * RATE_HZ))
        times = indices / RATE_HZ
        noise = _noise().take(indices + self._noise_offset, axis=0, mode="wrap")
        values = np.zeros((len(times), 6))
        # Each bout fades in over the end of the one before it.
        for bout in range(self._bout(start_s), self._bout(end_s + _BLEND_S) + 1):
            begin_s, stop_s = self._begin_s(bout), self._begin_s(bout + 1)
            rows = slice(*times.searchsorted((begin_s - _BLEND_S, stop_s)))
            gait = _gaits()[self._script[bout % len(self._script)]]
            signal = waves(times[rows] * (self._pace / gait.period_s), len(gait.terms) // 2) @ gait.terms
            share = np.minimum((times[rows, None] - begin_s) / _BLEND_S + 1, 1)
            values[rows] += share * (signal + noise[rows] * gait.noise - values[rows])
        return Samples(times, (values @ self._mounting).astype(np.float32))

    def _bout(self, time_s: float) -> int:
        laps, into_s = divmod(time_s, self._ends_s[-1])
        return int(laps) * len(self._script) + bisect_right(self._ends_s, into_s)

    def _begin_s(self, bout: int) -> float:
        laps, last = divmod(bout - 1, len(self._script))
        return laps * self._ends_s[-1] + self._ends_s[last]


def waves(turns: Array, harmonics: int) -> Array:
    """(n, 1 + 2 × harmonics): ones, cosines and sines."""
    phases = (turns % 1)[:, None] * (2 * np.pi * np.arange(harmonics + 1))
    return np.concatenate((np.cos(phases), np.sin(phases[:, 1:])), axis=1)


@cache
def _gaits() -> dict[str, _Gait]:
    return {
        name: _Gait(
            gait["period_s"],
            np.hypot(np.multiply(gait["noise"], _NOISE_SHARE), _SENSOR_NOISE),
            np.array(gait["terms"]),
        )
        for name, gait in json.loads(GAITS_FILE.read_bytes())["gaits"].items()
    }


@cache
def _noise() -> Array:
    """Indexed by sample number, so that no call depends on the one before."""
    return np.random.default_rng(0).normal(size=(8191, 6))
