"""The names of units, and the factors that take them to SI."""

import math
import re

from wristline_ingest.errors import IngestError
from wristline_ingest.samples import G

DEGREE = math.pi / 180
ACCEL_SCALES = {"m/s2": 1.0, "g": G, "mg": G / 1000}
GYRO_SCALES = {"rad/s": 1.0, "deg/s": DEGREE, "mdeg/s": DEGREE / 1000}

_SPELLINGS = {
    "m/s2": r"m/?s[/-]?[2s]|m/sec2|mps2",
    "g": r"gs?",
    "mg": r"mg|milli-?g",
    "rad/s": r"rad(ians?)?(/?s(ec)?(-1)?)",
    "deg/s": r"(d|deg(rees?)?|°|º)/s(ec)?|dps|degs",
    "mdeg/s": r"mdeg/s|mdps",
}
_COUNTS = re.compile(r"(\d+\.?\d*)(counts(/g|/dps)?)?")


def unit_name(spelling: str) -> str | None:
    """Our name for a unit as people write it: `m/(s^2)` is `m/s2`, and `°/s` is `deg/s`."""
    bare = re.sub(r"[\s()^]", "", spelling.lower()).replace("²", "2")
    return next((name for name, pattern in _SPELLINGS.items() if re.fullmatch(pattern, bare)), None)


def accel_scale(unit: str) -> float:
    """The m/s² in one `unit`, which is a name or the number of counts in 1 g."""
    if scale := _scale(unit, ACCEL_SCALES, G):
        return scale
    raise IngestError(
        f"'{unit}' is no unit of acceleration: give g, mg, m/s2 or the counts in 1 g, such as 16384"
    )


def gyro_scale(unit: str) -> float:
    """The rad/s in one `unit`, which is a name or the number of counts in 1 deg/s.

    A leading minus marks a gyroscope that turns against its accelerometer, and `none` one to leave out.
    """
    if unit == "none":
        return 0.0
    if scale := _scale(unit.removeprefix("-"), GYRO_SCALES, DEGREE):
        return -scale if unit.startswith("-") else scale
    raise IngestError(
        f"'{unit}' is no unit of rotation: give deg/s, mdeg/s, rad/s, none or the counts in 1 deg/s"
    )


def _scale(unit: str, named: dict[str, float], counted: float) -> float | None:
    counts = _COUNTS.fullmatch(unit.replace(" ", ""))
    if counts and float(counts[1]) > 0:
        return counted / float(counts[1])
    return named.get(unit_name(unit) or "")
