"""What a user can settle about a recording that its contents leave open."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo

from wristline_ingest.errors import IngestError
from wristline_ingest.samples import MAX_RATE_HZ, MIN_RATE_HZ
from wristline_ingest.units import accel_scale, gyro_scale

TIME_UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """Each field has a flag of much the same name. None leaves the matter to the file."""

    rate_hz: float | None = None
    """Samples a second. It replaces the file's clock."""
    accel_unit: str | None = None
    gyro_unit: str | None = None
    sensor: str | None = None
    """Which of several sensors: its name, or a part of it that no other has."""
    columns: str | None = None
    """What each column holds, in order, such as `time,-,gx,gy,gz,ax,ay,az`."""
    time_unit: str | None = None
    date_order: str | None = None
    """`dmy` or `mdy`, for dates such as 01/02/2027."""
    timezone: str | None = None
    """The zone of times that name none, such as `Europe/Berlin`. Otherwise they are taken as UTC."""

    def __post_init__(self) -> None:
        if self.rate_hz is not None and not MIN_RATE_HZ <= self.rate_hz <= MAX_RATE_HZ:
            raise IngestError(f"the rate must be {MIN_RATE_HZ:g} to {MAX_RATE_HZ:g} Hz, not {self.rate_hz:g}")
        if self.accel_unit is not None:
            accel_scale(self.accel_unit)
        if self.gyro_unit is not None:
            gyro_scale(self.gyro_unit)
        if self.time_unit not in (None, *TIME_UNITS):
            raise IngestError(f"the time unit must be one of {', '.join(TIME_UNITS)}, not '{self.time_unit}'")
        if self.date_order not in (None, "dmy", "mdy"):
            raise IngestError(f"the date order must be dmy or mdy, not '{self.date_order}'")
        if self.timezone is not None:
            try:
                ZoneInfo(self.timezone)
            except (KeyError, ValueError, OSError):
                raise IngestError(
                    f"'{self.timezone}' is no time zone: give one such as Europe/Berlin"
                ) from None
