"""A wrist as the gateway's loop sees it: something that hands over timed samples in SI units."""

import math
from typing import Protocol

from wristline_ingest.clock import CountClock, DeviceClock, Placed
from wristline_ingest.links.base import Arrival, Link, LinkHealth
from wristline_ingest.samples import Samples
from wristline_ingest.units import UnitFinder

_SETTLING_POLL_S = 0.2
_STALL_S = 2.0
_PLAUSIBLE_UNIX_S = (946_684_800, 4_102_444_800)  # the years 2000 to 2100


class Source(Protocol):
    @property
    def health(self) -> LinkHealth: ...

    @property
    def zero_unix(self) -> float | None:
        """The Unix time of sample time 0, or None where samples are timed by `clock.now()`."""

    @property
    def patience_s(self) -> float:
        """The longest wait until the next `read`."""

    @property
    def problem(self) -> str | None: ...

    @property
    def rate_hz(self) -> float | None: ...

    @property
    def ended(self) -> bool: ...

    def read(self, now: float) -> Samples | None:
        """What has come since the last call. Never waits."""

    def close(self) -> None: ...


class LiveSource:
    """A link, with its samples placed in time and converted to SI."""

    ended = False

    def __init__(self, link: Link, accel_unit: str | None = None, gyro_unit: str | None = None) -> None:
        self.health = link.health
        self.zero_unix = 0.0 if link.utc_clock else None
        self._link, self._given_units = link, (accel_unit, gyro_unit)
        self._connection, self._read_at = -1, math.inf
        self._clock: CountClock | DeviceClock = DeviceClock()
        self._units: UnitFinder | None = None

    @property
    def patience_s(self) -> float:
        patience_s = self._link.patience_s
        return patience_s if self._clock.settled else min(patience_s, _SETTLING_POLL_S)

    @property
    def problem(self) -> str | None:
        return self.health.problem or self._clock.problem or (self._units.problem if self._units else None)

    @property
    def rate_hz(self) -> float | None:
        return self._clock.rate_hz

    def read(self, now: float) -> Samples | None:
        if now - self._read_at > _STALL_S:
            self._clock.excuse(now - self._read_at)
        self._read_at = now
        arrival = self._link.poll(now)
        if arrival is None:
            return None
        clockless = arrival.device_s is None
        if self._connection != self.health.connections or clockless != isinstance(self._clock, CountClock):
            # The board may have been swapped or reflashed, so nothing learnt of it still holds.
            self._connection = self.health.connections
            self._clock = CountClock() if clockless else DeviceClock()
            known = self._link.si_units and not any(self._given_units)
            self._units = None if known else UnitFinder(*self._given_units, self._link.si_units)
        placed = self._clock.place(arrival) if self.zero_unix is None else self._trust(arrival)
        if placed is None:
            return None
        return self._units.convert(*placed) if self._units else Samples(*placed)

    def close(self) -> None:
        self._link.close()

    def _trust(self, arrival: Arrival) -> Placed | None:
        self._clock.place(arrival)  # only for the rate
        times, (earliest, latest) = arrival.device_s, _PLAUSIBLE_UNIX_S
        if times is None or self._clock.problem:
            return None
        plausible = (times > earliest) & (times < latest)
        self.health.bad_frames += len(times) - int(plausible.sum())
        return times[plausible], arrival.values[plausible]
