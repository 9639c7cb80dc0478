"""Tells a sensor that lies somewhere from one on a motionless person.

Size of movement cannot: a person lying still moves a good sensor less than a cheap one's noise. But noise
is even across frequencies and independent between axes, and a body is not. So each wrist sums signs of life
over its current spell of stillness, and is not worn once the spell is long enough to have shown them.
"""

import numpy as np
from numpy.typing import NDArray

from wristline_inference.history import History, Rows, Wrists, with_room
from wristline_inference.model import G

_MG = G / 1000
_MOVING_MG = 20  # root mean square about the mean, over the three axes together
_TWITCH = 4  # ratio between the powers of a window's two seconds
_LONG_GAP_S = 60

_WAIT_S = 90
_CLEAN_MG = 1.7  # more noise than this hides a body better, and the wait grows with its power
_LONGEST_WAIT_S = 3600  # after an hour without movement, a hum in the table no longer passes for life

# Noise gives 1, 1, 0 and 1.
_BREATHING = 1.8  # power at 0.25 to 0.5 Hz, over that at 0.75 to 2.5 Hz
_TREMOR = 1.35  # power at 2.75 to 6.5 Hz, over the same
_COUPLING = 0.1  # correlation between two axes
_PULSE = 1.08  # mean product of two axes' jerk powers, over the product of their means
# A sensor of about 10 Hz shows in a weak fast band. Resampling makes all its axes' noise swell in time.
_NARROW, _NARROW_PULSE = 0.6, 1.25

_COSINES = (np.cos(np.pi * np.outer(np.arange(1, 27), np.arange(0.5, 50)) / 50) / 5).astype(np.float32)
_BANDS = np.repeat(np.diag([1 / 2, 1 / 8, 1 / 16]), [2, 8, 16], axis=1).astype(np.float32)
_HALVES = np.repeat(np.eye(2, dtype=np.float32) / 25, 25, axis=1)
_NEXT_AXIS = [1, 2, 0]
_SIGNS = 7 * 3
_GRAIN = 2.0**-16  # sums of whole grains are exact, so the batching cannot change them


class WearDetector:
    def __init__(self) -> None:
        self._seconds = History(2, 1)
        self._still = _Spells(1)
        self._calm = _Spells(1 + _SIGNS)

    def reset(self, wrist: int) -> None:
        for memory in (self._seconds, self._still, self._calm):
            memory.reset(wrist)

    def not_worn(
        self, wrists: Wrists, seconds: NDArray[np.int64], samples: NDArray[np.float32]
    ) -> NDArray[np.bool_]:
        """Windows are grouped by wrist and rise in time."""
        accel_mg = (samples[:, :, :3] - samples[:, :1, :3]) * np.float32(1 / _MG)
        means = _HALVES @ accel_mg
        powers = (_HALVES @ np.square(accel_mg) - np.square(means)).sum(axis=2)
        weaker, stronger = np.minimum(*powers.T), np.maximum(*powers.T)
        recent = self._seconds.extend(wrists, seconds[:, None].astype(np.float64))[:, :, 0]
        still: NDArray[np.bool_] = stronger < _MOVING_MG**2
        still &= np.abs(recent[:, 1] - recent[:, 0]) <= _LONG_GAP_S
        if not still.any():
            self._still.sums[wrists] = self._calm.sums[wrists] = 0
            return still

        calm = still & (stronger < _TWITCH * weaker)
        rows = np.ones((len(wrists), 1 + _SIGNS))
        rows[calm, 1:] = np.rint(_signs(accel_mg[calm]) / _GRAIN)
        not_worn = self._still.extend(wrists, rows[:, :1], still)[:, 0] >= _LONGEST_WAIT_S
        sums = self._calm.extend(wrists, rows, calm)
        long = sums[:, 0] >= _WAIT_S
        if long.any():
            not_worn[long] |= _lifeless(sums[long, 0], sums[long, 1:] * _GRAIN)
        return not_worn


class _Spells:
    """Running sums for each wrist, which a window that ends the spell sets back to zero."""

    def __init__(self, width: int) -> None:
        self.sums = np.zeros((0, width))

    def reset(self, wrist: int) -> None:
        self.sums = with_room(self.sums, wrist)
        self.sums[wrist] = 0

    def extend(self, wrists: Wrists, rows: Rows, goes_on: NDArray[np.bool_]) -> Rows:
        rows = rows * goes_on[:, None]
        changes = wrists[1:] != wrists[:-1]
        if changes.all():  # the gateway's usual second: one row a wrist
            sums: Rows = rows + self.sums[wrists] * goes_on[:, None]
            self.sums[wrists] = sums
            return sums
        first, last = np.append(True, changes), np.append(changes, True)
        rows[first & goes_on] += self.sums[wrists[first & goes_on]]
        starts = np.maximum.accumulate(np.arange(len(rows)) * (first | ~goes_on))
        sums = rows.cumsum(axis=0)
        sums -= sums[starts] - rows[starts]
        self.sums[wrists[last]] = sums[last]
        return sums


def _signs(accel_mg: NDArray[np.float32]) -> NDArray[np.float32]:
    """Seven quantities for each axis, in the order in which `_lifeless` unpacks their means."""
    spectrum = _COSINES @ accel_mg
    coupling = (spectrum * spectrum[:, :, _NEXT_AXIS])[:, 2:].mean(axis=1, keepdims=True)
    jerk = np.square(accel_mg[:, 2:] - accel_mg[:, :-2])
    pulse = (jerk * jerk[:, :, _NEXT_AXIS]).mean(axis=1, keepdims=True)
    parts = (spectrum[:, :1], _BANDS @ np.square(spectrum), coupling, jerk.mean(axis=1, keepdims=True), pulse)
    return np.concatenate(parts, axis=1).reshape(-1, _SIGNS)


def _lifeless(windows: Rows, sums: Rows) -> NDArray[np.bool_]:
    means = (sums / windows[:, None]).reshape(-1, 7, 3)
    slope, slow, middle, fast, coupling, jerk, pulse = means.swapaxes(0, 1)
    noise = (middle + 2 * fast) / 3
    # A pulse is the faintest sign, so its limit follows chance down as the spell lengthens.
    faintest = 1 + (_PULSE - 1) * np.sqrt(np.maximum(_WAIT_S / windows, 1 / 4))
    pulse_limit = np.where(fast.sum(axis=1) < _NARROW * middle.sum(axis=1), _NARROW_PULSE, faintest)
    alive = (
        # A steady slope is the sensor cooling or its strap creeping, not a breath.
        (slow - slope**2 / 2 > _BREATHING * middle)
        | (fast > _TREMOR * middle)
        | (coupling**2 > _COUPLING**2 * noise * noise[:, _NEXT_AXIS])
    ).any(axis=1) | (pulse.sum(axis=1) > pulse_limit * (jerk * jerk[:, _NEXT_AXIS]).sum(axis=1))
    lifeless: NDArray[np.bool_] = ~alive & (windows * _CLEAN_MG**2 >= _WAIT_S * noise.sum(axis=1))
    return lifeless
