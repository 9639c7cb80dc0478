"""What a sketch printed: the wrapping that terminals put around it, and samples spread over several lines."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from wristline_ingest.devices.text_fields import TIME, LineReader

_STAMP = r"(?:\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d(?:[.:]\d+)?"
_REST_OF_STAMP = r"[-+][01]\d:?[034][05]\b|[AaPp]\.?[Mm]|[A-Z]{1,4}[,;\t]|[,;|\s]"
_TITLES = ("accel_x", "accel_y", "accel_z", "gyro_x", "gyro_y", "gyro_z", "timestamp")


@dataclass(frozen=True, slots=True)
class Wrapping:
    pattern: str
    replacement: str
    """`{}` stands for the separator."""
    unless: str = "(?!)"
    """What, straight after the pattern, shows that it is no wrapping."""


_WRAPPINGS = (
    # The Arduino IDE's monitor and other terminals put the time of arrival first, and ESP-IDF its uptime.
    Wrapping(rf"^\[?({_STAMP})\]? (?:-> )?", r"\1{}", _REST_OF_STAMP),
    Wrapping(r"^[IWD] \((\d+)\) \S+: ", r"ms:\1{}"),
    # A logger in Python may write each line as bytes, as a tuple or as a single cell.
    Wrapping(r"^b'(.*?)(?:\\[rn])*'(?=\r*$)", r"\1"),
    Wrapping(r'^["(]([^"()\n]*)[")](?=\r*$)', r"\1"),
    Wrapping(r"^>", ""),  # Teleplot
)


def wrappings_of(lines: list[str]) -> tuple[Wrapping, ...]:
    lines = [line[:1000].rstrip("\r\n") for line in lines if line.strip()]
    return tuple(
        wrapping
        for wrapping in _WRAPPINGS
        if sum(bool(re.match(f"{wrapping.pattern}(?!{wrapping.unless})", line)) for line in lines)
        > len(lines) / 2
    )


def unwrapped(text: str, wrappings: Iterable[Wrapping], separator: str) -> str:
    for wrapping in wrappings:
        text = re.sub(f"(?m){wrapping.pattern}", wrapping.replacement.format(separator), text)
    return text


def labelled_samples(text: str) -> Iterator[dict[str, float | str]]:
    """Labels are read as they are on a serial port. A sample ends where one of its axes comes again."""
    reader, stamp = LineReader(None), re.compile(f"(?:({_STAMP}) )?(.*)", re.DOTALL)
    sample: dict[str, float | str] = {}
    for line in unwrapped(text, wrappings_of(text[: 1 << 16].splitlines()), " ").splitlines():
        arrival, printed = stamp.findall(line)[0]
        fields = reader.read(printed.encode(errors="replace"))
        if not fields or not fields.named:
            continue
        found = {_TITLES[s]: n for s, n in zip(fields.slots, fields.numbers, strict=True) if s <= TIME}
        if sample.keys() & found.keys() - {_TITLES[TIME]}:
            yield sample
            sample = {}
        sample = found | ({"arrival time": arrival} if arrival else {}) | sample
    yield sample
