"""Converts one wrist's stream to SI while it works out the units."""

from collections import deque

import numpy as np

from wristline_ingest.samples import MAX_RATE_HZ, MIN_RATE_HZ, RATE_HZ, G, Samples, Times, Values
from wristline_ingest.units.accel import AccelEvidence
from wristline_ingest.units.gyro import Floats, GyroEvidence, turn_starts
from wristline_ingest.units.names import ACCEL_SCALES, accel_scale, gyro_scale
from wristline_ingest.windows import GAP_S

# Blocks are short while samples are held back, and long once all that is left to do is to wait for turns.
_FIRST_BLOCK_S, _BLOCK_S, _LONG_BLOCK_S = 1, 4, 40
_MAX_FIRST_BLOCK = int(_FIRST_BLOCK_S * MAX_RATE_HZ)
_HELD_BLOCKS, _SHORT_BLOCKS = 5, 6
# A gyroscope that never explains a turn must not cost much for ever.
_EAGER_STRETCHES = 100
# No unit makes a reading this large, and no wrist makes one reading this many times its usual size.
_ABSURD, _SPIKE = 1e7, 20.0
_STILL_G, _CALM_G = 0.1, 0.8
_NOTHING = Samples(np.empty(0), np.empty((0, 6), np.float32))


class UnitFinder:
    """Decisions fall on the borders of blocks of samples, so chunking cannot change a result.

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
        self._start_s, self._rate_hz = 0.0, float(RATE_HZ)
        self._room, self._length_s = _MAX_FIRST_BLOCK, _FIRST_BLOCK_S
        self._examined = 0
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
        if self._passing and len(times) <= self._room:
            return self._add(times, values)
        ready: list[Samples] = []
        while len(times) and not self.settled:
            count = min(len(times), self._room) if self._passing else self._within_first_second(times)
            added = self._add(times[:count], values[:count])
            ready += [added] * self._passing
            times, values = times[count:], values[count:]
            if len(times):
                ready += self._close_block()
        if len(times):
            ready.append(Samples(times, values * self._scales))
        return _joined(ready)

    @np.errstate(over="ignore", invalid="ignore")
    def finish(self) -> Samples:
        """At the end of a recording: weigh the last block, and hand on what was held if it can be read."""
        return _NOTHING if self.settled else _joined(self._close_block())

    def _add(self, times: Times, values: Values) -> Samples:
        self._room -= len(times)
        self._block.append((times.copy(), values.copy()))
        return Samples(times, values * self._scales)

    def _within_first_second(self, times: Times) -> int:
        """How many of these belong to the open block, while the rate is not yet known."""
        new = self._room == _MAX_FIRST_BLOCK
        self._start_s = float(times[0]) if new else self._start_s
        times = times[: self._room]
        outside = np.flatnonzero(~((times >= self._start_s) & (times < self._start_s + _FIRST_BLOCK_S))[new:])
        return int(outside[0]) + new if len(outside) else len(times)

    def _close_block(self) -> list[Samples]:
        block, self._block = self._block, []
        if not block:
            return []
        times, values = (np.concatenate(part) for part in zip(*block, strict=True))
        if not self._passing:
            self._held.append((times, values))
        if len(times) > 1 and 0 < (span_s := float(times[-1] - times[0])) < 2 * self._length_s:
            self._rate_hz = min(max((len(times) - 1) / span_s, MIN_RATE_HZ), MAX_RATE_HZ)
        turning = bool(values[:, 3:].any()) and not (self._given_gyro or self._gyro.settled)
        for stretch in self._stretches(values, turning):
            self._examine(times[stretch], values[stretch].astype(np.float64))
        self._refresh()
        if not self._passing:
            self._room, self._length_s = _MAX_FIRST_BLOCK, _FIRST_BLOCK_S
            return []
        waiting = self._examined >= _SHORT_BLOCKS and (self._gyro.sized or not turning)
        self._length_s = _LONG_BLOCK_S if waiting else _BLOCK_S
        self._room = round(self._rate_hz) * self._length_s
        released = [Samples(times, values * self._scales) for times, values in self._held]
        self._held.clear()
        return released

    def _stretches(self, values: Values, turning: bool) -> list[slice]:
        """The parts of a block that are worth the cost of examining."""
        if self._length_s < _LONG_BLOCK_S:
            still = (
                self._accel_known
                and np.ptp(values[:, :3].T.copy(), axis=1).max() * self._scales[0] < _STILL_G * G
            )
            return [] if still else [slice(None)]
        second = round(self._rate_hz)
        starts = turn_starts(values[:, :3], second, _BLOCK_S) if turning else []
        turns = [slice(start, start + _BLOCK_S * second) for start in starts]
        turns = turns[: 4 if self._examined < _EAGER_STRETCHES else 1]
        return turns + [slice(-_BLOCK_S * second, None)] * (not self._accel_known)

    def _examine(self, times: Times, values: Floats) -> None:
        self._examined += 1
        usable = _usable(values)
        times, values = times[usable], values[usable]
        if len(times) < 4:
            return
        parts = 4 if len(times) >= 16 and times[-1] - times[0] > 0.75 * _BLOCK_S else 1
        seconds = values[: len(times) // parts * parts].reshape(parts, -1, 6)
        means = seconds[:, :, :3].mean(axis=1)
        accel_power, gyro_power = (seconds * seconds).mean(axis=1).reshape(parts, 2, 3).sum(axis=2).T
        mean_power = (means * means).sum(axis=1)
        if not self._accel_known:
            self._accel.add(means.tolist(), np.sqrt(accel_power).tolist())
        if self.accel_unit and not (self._given_gyro or self._gyro.settled) and gyro_power.any():
            variation_g = np.sqrt(np.abs(accel_power - mean_power)) * accel_scale(self.accel_unit) / G
            counted = self.accel_unit not in ACCEL_SCALES
            moved = self._gyro.add_sizes(np.sqrt(gyro_power).tolist(), variation_g.tolist(), counted)
            # In a run or a throw, a second's mean acceleration is no measure of gravity.
            calm = variation_g[[0, -1]].max() < _CALM_G
            if moved and calm and parts == 4 and np.abs(np.diff(times)).max() < GAP_S:
                self._gyro.add_turn(times, values, means)

    def _refresh(self) -> None:
        if self._expect_si and self.accel_unit and accel_scale(self.accel_unit) != 1:
            self._gyro.forget_expected()
        accel, gyro = self.accel_unit, self.gyro_unit
        self._passing = accel is not None
        scales = [accel_scale(accel) if accel else 0.0, gyro_scale(gyro or "none")]
        self._scales = np.array(scales, np.float32).repeat(3)
        self._accel_known = bool(self._given_accel) or self._accel.settled
        self.settled = self._accel_known and (bool(self._given_gyro) or self._gyro.settled)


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
