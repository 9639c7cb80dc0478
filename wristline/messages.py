"""What travels on MQTT: topics and message shapes. docs/schemas holds the same as JSON Schema."""

import math
import re
from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from wristline.errors import WristlineError
from wristline_inference import minutes
from wristline_inference.activities import LETTERS

_ID = "[A-Za-z0-9_-]{1,64}"
_TIMELINE_LETTERS = "".join(LETTERS.values()).encode()
_TO_LETTERS = bytes.maketrans(bytes(range(len(LETTERS))), _TIMELINE_LETTERS)
_FROM_LETTERS = bytes.maketrans(_TIMELINE_LETTERS, bytes(range(len(LETTERS))))
_LEVEL_DIGITS = b"-1234"
_TO_DIGITS = bytes.maketrans(bytes(range(5)), _LEVEL_DIGITS)
_FROM_DIGITS = bytes.maketrans(_LEVEL_DIGITS, bytes(range(5)))

# `$` alone would also match before a final newline.
Id = Annotated[str, Meta(pattern=f"^{_ID}$(?!\\n)")]
Name = Annotated[str, Meta(min_length=1, max_length=128)]
Time = Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$")]
Share = Annotated[float, Meta(ge=0, le=1)]
Met = Annotated[float, Meta(ge=0, le=25.5)]
Cadence = Annotated[int, Meta(ge=0, le=255)]
SecondCount = Annotated[int, Meta(ge=0, le=60)]
Sixty = Meta(min_length=60, max_length=60)
Source = Literal["live", "replay", "simulated"]

encode = msgspec.json.Encoder().encode


def check_id(value: str, what: str) -> str:
    if not re.fullmatch(_ID, value):
        raise WristlineError(f"{what} {value[:80]!r} is not allowed: use 1 to 64 of A-Z a-z 0-9 _ -")
    return value


def wearer_topic(prefix: str, wearer: str, kind: str) -> str:
    """`kind` is state, minute, detail or availability."""
    return f"{prefix}/{wearer}/{kind}"


def gateway_topic(prefix: str, gateway: str, kind: str) -> str:
    """`kind` is status or health."""
    return f"{prefix}/gateway/{gateway}/{kind}"


def format_time(unix_s: float, precision: str = "milliseconds") -> str:
    return datetime.fromtimestamp(round(unix_s, 3), UTC).isoformat(timespec=precision)[:-6] + "Z"


def second_ending_at(unix_s: float) -> int:
    """The UTC second that a state stands for in the record: the last of its window."""
    return math.floor(unix_s - 0.5)


def parse_time(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


class State(Struct, omit_defaults=True, gc=False):
    """The live view: what a wearer did in the two seconds that end at `time`."""

    wearer: Id
    time: Time
    activity: Name
    confidence: Share
    energy_level: Annotated[int, Meta(ge=1, le=4)] | None
    met: Met
    cadence: Cadence
    source: Source | None = None
    kcal_per_minute: float | None = None


class Detail(Struct, omit_defaults=True, gc=False):
    """The hand activity that the histogram model sees."""

    wearer: Id
    time: Time
    label: Name
    confidence: Share
    source: Source | None = None


class Minute(Struct, omit_defaults=True):
    """The record: one wearer's UTC minute, or the part of it that one gateway saw."""

    wearer: Id
    gateway: Id
    start: Time
    seconds: dict[Name, SecondCount]
    timeline: Annotated[str, Meta(pattern="^[-tswrudon]*$(?!\\n)"), Sixty]
    energy_level_seconds: tuple[SecondCount, SecondCount, SecondCount, SecondCount]
    steps: Annotated[int, Meta(ge=0, le=1000)]
    met_minutes: Met
    model: Name
    source: Source | None = None
    version: Literal[1] | None = None
    levels: Annotated[str, Meta(pattern="^[-1234]*$(?!\\n)"), Sixty] | None = None
    cadences: Annotated[list[Cadence], Sixty] | None = None
    mets: Annotated[list[Met], Sixty] | None = None
    own_classes: (
        Annotated[dict[Name, list[Annotated[int, Meta(ge=0, le=59)]]], Meta(max_length=60)] | None
    ) = None
    kcal: float | None = None

    def per_second(self) -> minutes.Seconds | None:
        """What merging needs, or None for a message that has only the totals and the timeline."""
        if self.levels is None or self.cadences is None or self.mets is None:
            return None
        own = np.zeros(60, np.uint32)
        own_classes = sorted((self.own_classes or {}).items())
        for number, (_, seconds) in enumerate(own_classes, 1):
            own[seconds] = number
        codes = np.frombuffer(self.timeline.encode().translate(_FROM_LETTERS), np.uint8)
        levels = np.frombuffer(self.levels.encode().translate(_FROM_DIGITS), np.uint8)
        packed = minutes.pack(np.rint(np.multiply(self.mets, 10)), codes, levels, self.cadences, own)
        packed[codes == 0] = 0
        return minutes.Seconds(packed, tuple(name for name, _ in own_classes))


def build_minute(
    seconds: minutes.Seconds,
    *,
    wearer: str,
    gateway: str,
    start_s: int,
    model: str,
    source: Source,
    weight_kg: float | None = None,
) -> Minute:
    fields, totals = minutes.unpack(seconds.packed), minutes.totals(seconds.packed)
    own = {name: (fields.own == n).nonzero()[0].tolist() for n, name in enumerate(seconds.own_classes, 1)}
    met_minutes = float(totals.met_minutes)
    return Minute(
        wearer=wearer,
        gateway=gateway,
        start=format_time(start_s, "seconds"),
        seconds={name: n for name, n in zip(minutes.CODES, totals.seconds.tolist(), strict=True) if n},
        timeline=fields.code.astype(np.uint8).tobytes().translate(_TO_LETTERS).decode(),
        energy_level_seconds=tuple(totals.level_seconds.tolist()),
        steps=int(totals.steps),
        met_minutes=met_minutes,
        model=model,
        source=source,
        version=1,
        levels=fields.level.astype(np.uint8).tobytes().translate(_TO_DIGITS).decode(),
        cadences=fields.cadence.tolist(),
        mets=(fields.met_tenths / 10).tolist(),
        own_classes={name: where for name, where in own.items() if where} or None,
        kcal=kcal(met_minutes, weight_kg),
    )


def kcal(met_minutes: float, weight_kg: float | None) -> float | None:
    """Gross energy: one MET is one kcal per kg and hour."""
    return None if weight_kg is None else round(met_minutes * weight_kg / 60, 2)


class WristHealth(Struct, omit_defaults=True):
    wearer: Id
    link: Literal["serial", "ble", "push", "replay", "simulated"]
    online: bool
    device: str | None = None
    rate_hz: float | None = None
    battery_percent: int | None = None
    problem: str | None = None


class GatewayHealth(Struct, omit_defaults=True):
    """How a gateway and its sensors are doing, every ten seconds and soon after a change."""

    gateway: Id
    time: Time
    version: str
    model: Name
    broker_connected: bool
    backlog_minutes: int
    backlog_age_s: float
    problems: list[str]
    wrists: list[WristHealth]
