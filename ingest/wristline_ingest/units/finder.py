"""Converts one wrist's stream to SI while it works out the units."""

from collections import deque

import numpy as np

from wristline_ingest.samples import MAX_RATE_HZ, G, Samples, Times, Values
from wristline_ingest.units.accel import AccelEvidence
from wristline_ingest.units.gyro import Floats, GyroEvidence
from wristline_ingest.units.names import ACCEL_SCALES, accel_scale, gyro_scale
from wristline_ingest.windows import GAP_S

_FIRST_BLOCK_S, _BLOCK_S = 1.0, 4.0
_MAX_BLOCK = int(_BLOCK_S * MAX_RATE_HZ)
_HELD_BLOCKS = 5
# After this many blocks that settled nothing, only one in eight is examined.
_EAGER_BLOCKS, _REST_S = 45, 28.0
# No unit makes a reading this large, and no wrist makes one reading this many times its usual size.
_ABSURD, _SPIKE = 1e7, 20.0
_CALM_G = 0.8
_NOTHING = Samples(np.empty(0), np.empty((0, 6), np.float32))


class UnitFinder:
    """Decisions fall on the borders of blocks of sample time, so chunking cannot change a result.

    Samples are held back until the unit of acceleration shows, which takes a second, and are dropped
    for as long as it does not. Rotation is 0 until its unit shows. A unit that is given is never questioned.
    """

    def __init__(
        self,
        accel_unit: str | None = None,
        gyro_unit: str | None = None,
        expect_si: bool = False,
        *,
        expect_accel: str | None = None,
        expect_gyro: str | None = None,
    ) -> None:
        """Units that are expected count as right until the signal contradicts them."""
        self._given_accel, self._given_gyro = accel_unit, gyro_unit
        self._expect_si = expect_si and not expect_gyro
        self._accel = AccelEvidence(expect_accel or ("m/s2" if expect_si else None))
        self._gyro = GyroEvidence(expect_gyro or ("rad/s" if expect_si else None))
        self._block: list[tuple[Times, Values]] = []
        self._held: deque[tuple[Times, Values]] = deque(maxlen=_HELD_BLOCKS)
        self._start = self._end = 0.0
        self._count = self._examined = 0
        self._resting = False
        self._refresh()

    @property
    def accel_unit(self) -> str | None:
        return self._given_accel or self._accel.unit

    @property
    def gyro_unit(self) -> str | None:
        return self._given_gyro or self._gyro.unit

    @property
    def gyro_basis(self) -> str | None:
        """What the unit of rotation rests on: `given`, `expected`, `size` or `turns`."""
        return "given" if self._given_gyro else self._gyro.basis

    @property
    def problem(self) -> str | None:
        return self._accel.problem or self._gyro.problem

    @np.errstate(over="ignore", invalid="ignore")
    def convert(self, times: Times, values: Values) -> Samples:
        """The samples that are ready, in SI. There may be none, or more than were given."""
        if self.settled:
            return Samples(times, values * self._scales)
        ready: list[Samples] = []
        done = 0
        while done < len(times) and not self.settled:
            stop = done + self._fitting(times[done : done + _MAX_BLOCK - self._count])
            if stop > done:
                self._count += stop - done
                if not self._resting:
                    self._block.append((times[done:stop].copy(), values[done:stop].copy()))
                if self._passing:
                    ready.append(Samples(times[done:stop], values[done:stop] * self._scales))
            if stop < len(times):
                ready += self._close_block()
            done = stop
        if done < len(times):
            ready.append(Samples(times[done:], values[done:] * self._scales))
        return _joined(ready)

    @np.errstate(over="ignore", invalid="ignore")
    def finish(self) -> Samples:
        """At the end of a recording: weigh the last block, and hand on what was held if it can be read."""
        return _NOTHING if self.settled else _joined(self._close_block())

    def _fitting(self, times: Times) -> int:
        """How many of these belong to the open block."""
        if not len(times):
            return 0
        if not self._count:
            self._start = float(times[0])
            length_s = _REST_S if self._resting else _BLOCK_S if self._passing else _FIRST_BLOCK_S
            self._end = self._start + length_s
        inside = (times < self._end) & (times >= self._start)
        inside[0] |= not self._count
        first_outside = int(inside.argmin())
        return len(times) if inside[first_outside] else first_outside

    def _close_block(self) -> list[Samples]:
        block, self._block, self._count = self._block, [], 0
        if not block:
            self._resting = False
            return []
        times, values = (np.concatenate(part) for part in zip(*block, strict=True))
        if not self._passing:
            self._held.append((times, values))
        self._examined += self._examine(times, values.astype(np.float64))
        self._refresh()
        self._resting = self._passing and self._examined > _EAGER_BLOCKS
        if not self._passing:
            return []
        released = [Samples(times, values * self._scales) for times, values in self._held]
        self._held.clear()
        return released

    def _examine(self, times: Times, values: Floats) -> bool:
        """False for a still wrist that must stay watched: its first movement may tell a unit."""
        accel_open = not (self._given_accel or self._accel.settled)
        if not accel_open and np.ptp(values[:, :3], axis=0).max() * self._scales[0] < 0.1 * G:
            return self._gyro.basis == "size" or not values[:, 3:].any()
        usable = _usable(values)
        times, values = times[usable], values[usable]
        if len(times) < 4:
            return True
        parts = 4 if len(times) >= 16 and times[-1] - times[0] > 0.75 * _BLOCK_S else 1
        seconds = values[: len(times) // parts * parts].reshape(parts, -1, 6)
        means = seconds[:, :, :3].mean(axis=1)
        accel_power, gyro_power = (seconds * seconds).mean(axis=1).reshape(parts, 2, 3).sum(axis=2).T
        mean_power = (means * means).sum(axis=1)
        if accel_open:
            self._accel.add(means.tolist(), np.sqrt(accel_power).tolist())
        if self.accel_unit and not (self._given_gyro or self._gyro.settled) and gyro_power.any():
            variation_g = np.sqrt(np.abs(accel_power - mean_power)) * accel_scale(self.accel_unit) / G
            counted = self.accel_unit not in ACCEL_SCALES
            moved = self._gyro.add_sizes(np.sqrt(gyro_power).tolist(), variation_g.tolist(), counted)
            # In a run or a throw, a second's mean acceleration is no measure of gravity.
            calm = variation_g[[0, -1]].max() < _CALM_G
            if moved and calm and parts == 4 and np.abs(np.diff(times)).max() < GAP_S:
                self._gyro.add_turn(times, values, means)
        return True

    def _refresh(self) -> None:
        if self._expect_si and self.accel_unit and accel_scale(self.accel_unit) != 1:
            self._gyro.forget_expected()
        accel, gyro = self.accel_unit, self.gyro_unit
        self._passing = accel is not None
        scales = [accel_scale(accel) if accel else 0.0, gyro_scale(gyro or "none")]
        self._scales = np.array(scales, np.float32).repeat(3)
        self.settled = bool(
            (self._given_accel or self._accel.settled) and (self._given_gyro or self._gyro.settled)
        )


def _usable(values: Floats) -> np.ndarray:
    """Rows that may serve as evidence: finite, not the zeros of a sensor that is starting, and no spikes."""
    sizes = np.abs(values).reshape(-1, 2, 3).max(axis=2)
    usable: np.ndarray = (sizes.max(axis=1) < _ABSURD) & (sizes[:, 0] > 0)
    if usable.any():
        usual = np.sort(sizes[usable], axis=0)[int(usable.sum() * 0.8)]
        usable &= (sizes <= _SPIKE * usual).all(axis=1)
    return usable


def _joined(parts: list[Samples]) -> Samples:
    if len(parts) < 2:
        return parts[0] if parts else _NOTHING
    return Samples(np.concatenate([p.times for p in parts]), np.concatenate([p.values for p in parts]))
