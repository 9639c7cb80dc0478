"""What every live link offers to the gateway's loop."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from wristline_ingest.samples import Times, Values


class Arrival(NamedTuple):
    """The samples that a link has decoded since it was last polled, oldest first."""

    at: float
    """`clock.now()` when the newest of them reached the host, or the poll's time where that is unknown."""
    values: Values
    """(n, 6), n at least 1. Rotation is 0 where the sensor has none."""
    device_s: Times | None = None
    """(n,) the device's own clock in seconds, unwrapped, where it has one."""


@dataclass(slots=True)
class LinkHealth:
    connected: bool = False
    problem: str | None = None
    """What is wrong and what to do, in plain words. The gateway logs it when it changes."""
    device: str | None = None
    """The protocol that was recognised."""
    battery_percent: int | None = None
    bad_frames: int = 0
    connections: int = 0
    """Rises each time the stream starts afresh, so that nothing is bridged across the break."""


class Link(Protocol):
    health: LinkHealth
    si_units: bool
    """False where the units must be found from the signal."""
    utc_clock: bool
    """True where `device_s` is Unix time to be trusted as it is."""
    patience_s: float
    """The longest that the link may go unpolled without losing data. It is polled at least once a second."""

    def poll(self, now: float) -> Arrival | None:
        """Decode what has come in. Never waits, and never raises for a fault of the sensor or its link."""

    def close(self) -> None:
        """Let go of the sensor. Never waits."""
