"""What a device module provides. The links do the talking, on its instructions."""

from collections.abc import Callable, Collection, Generator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from wristline_ingest.errors import IngestError
from wristline_ingest.samples import Times, Values


class DeviceError(IngestError):
    """The sensor refused or ended the stream. Its link reports this and tries again later."""


class Block(NamedTuple):
    values: Values
    """(n, 6), n at least 1."""
    device_s: Times | None = None
    held_s: float = 0.0
    """How much older the newest sample is than the newest bytes."""


@dataclass(frozen=True, slots=True)
class Subscribe:
    uuid: str


@dataclass(frozen=True, slots=True)
class Write:
    data: bytes
    uuid: str = ""
    pause_s: float = 0.0


@dataclass(frozen=True, slots=True)
class Ask:
    """Write, then collect the notifications that start with one of `answers`: none if time runs out."""

    data: bytes
    uuid: str
    answers: tuple[bytes, ...]
    timeout_s: float = 5.0
    continues: Callable[[bytes], bool] | None = None
    """Whether another part follows this one."""


@dataclass(frozen=True, slots=True)
class Read:
    uuid: str


@dataclass(frozen=True, slots=True)
class SetBaud:
    baud: int


@dataclass(frozen=True, slots=True)
class Discard:
    """Forget what has arrived so far."""


Step = Subscribe | Write | Ask | Read | SetBaud | Discard
Dialogue = Generator[Step, list[bytes], None]
"""Yields steps, and is sent what an Ask or a Read brought back."""


def nothing() -> Dialogue:
    yield from ()


class Decoder:
    """Serves one connection."""

    protocol: ClassVar[str]
    si_units: ClassVar[bool] = True
    silence_s: ClassVar[float] = 5.0
    """So long without a sample means that the link is dead."""

    has_gyro = True
    bad_frames = 0
    restarts = 0
    """Rises when the samples that follow do not continue those before."""
    battery_percent: int | None = None
    problem: str | None = None

    def decode(self, packets: Sequence[bytes]) -> Block | None:
        """The samples in these notifications or reads. Bad bytes are counted; only DeviceError is raised."""
        raise NotImplementedError

    def evidence(self) -> str:
        """What was received, for the message when that is not a usable stream."""
        return ""


class BleDecoder(Decoder):
    service: ClassVar[str]
    characteristics: ClassVar[tuple[str, ...]]
    """A connected device that has all of these speaks this protocol."""
    missing_advice: ClassVar[str] = ""
    confirmed_writes: ClassVar[bool] = True
    """Write with response wherever the characteristic allows it."""

    @classmethod
    def advertised(cls, name: str, services: Collection[str]) -> bool:
        """Whether an advertisement looks like this device. That only nominates it."""
        raise NotImplementedError

    def start(self) -> Dialogue:
        raise NotImplementedError

    def review(self, rate_hz: float) -> Dialogue:
        """Runs every few seconds with the measured rate."""
        return nothing()

    def ask_battery(self) -> Dialogue:
        """Runs once a minute on a device without the standard battery characteristic."""
        return nothing()

    def stop(self) -> Dialogue:
        return nothing()
