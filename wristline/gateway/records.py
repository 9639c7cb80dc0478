"""Minutes as the gateway holds them, from their first second until the broker has them."""

import zlib

import numpy as np
from msgspec import DecodeError, Struct, msgpack

from wristline import messages
from wristline_inference.minutes import Seconds


class Record(Struct, array_like=True):
    """Stored in the outbox in this field order: a change needs a new outbox format."""

    wearer: str
    gateway: str
    start_s: int
    packed: list[int]
    """60 seconds, as `wristline_inference.minutes` packs them."""
    own_classes: tuple[str, ...]
    model: str
    source: messages.Source
    weight_kg: float | None
    on_host_clock: bool

    def to_messages(self, move_s: int = 0) -> list[messages.Minute]:
        """One message, or two where a correction of the clock moves it across a minute's border."""
        start_s, offset = divmod(self.start_s + (move_s if self.on_host_clock else 0), 60)
        seconds = np.zeros(120, np.uint32)
        seconds[offset : offset + 60] = self.packed
        return [
            messages.build_minute(
                Seconds(minute, self.own_classes),
                wearer=self.wearer,
                gateway=self.gateway,
                start_s=60 * (start_s + later),
                model=self.model,
                source=self.source,
                weight_kg=self.weight_kg,
            )
            for later, minute in enumerate(seconds.reshape(2, 60))
            if minute.any()
        ]


class Snapshot(Struct):
    """What a restart needs beside the finished minutes."""

    open_minutes: tuple[bytes, ...] = ()
    """Sealed records."""
    last_second: int = 0
    """The newest second that was timed by the host's clock."""


_decode = msgpack.Decoder(Record).decode


def seal(record: Record) -> bytes:
    """With a checksum: SQLite does not notice a flipped bit, and a wrong minute is worse than none."""
    body = msgpack.encode(record)
    return body + zlib.crc32(body).to_bytes(4)


def is_sound(sealed: object) -> bool:
    return (
        isinstance(sealed, bytes) and len(sealed) > 4 and zlib.crc32(sealed[:-4]).to_bytes(4) == sealed[-4:]
    )


def unseal(sealed: bytes) -> Record:
    if not is_sound(sealed):
        raise DecodeError("a minute fails its checksum")
    return _decode(sealed[:-4])
