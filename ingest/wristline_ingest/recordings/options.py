"""What a user can settle about a recording that its contents leave open."""

from dataclasses import dataclass

ACCEL_UNITS = ("g", "mg", "m/s2")
GYRO_UNITS = ("deg/s", "mdeg/s", "rad/s")
TIME_UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """Each field has a flag of the same name. None leaves the matter to the file."""

    rate_hz: float | None = None
    """Samples a second. It replaces the file's clock."""
    accel_unit: str | None = None
    gyro_unit: str | None = None
    sensor: str | None = None
    """Which of several sensors: its name, or a part of it that no other has."""
