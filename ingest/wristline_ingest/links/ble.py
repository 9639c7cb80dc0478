"""BLE sensors as the gateway's loop sees them. Bluetooth itself runs in one thread, started on first use."""

import re
import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from wristline_ingest.devices.base import BleDecoder, DeviceError
from wristline_ingest.devices.catalogue import BLE_DEVICES
from wristline_ingest.devices.text_fields import check_columns
from wristline_ingest.errors import IngestError
from wristline_ingest.links.base import Arrival, LinkHealth
from wristline_ingest.links.intake import FLOOD, MAX_BYTES_PER_POLL, Intake

if TYPE_CHECKING:
    from wristline_ingest.links.ble_central import Central

MAX_PACKETS_PER_POLL = 4096
# macOS hides addresses behind UUIDs.
_ADDRESS = re.compile(r"(?:[0-9A-F]{2}:){5}[0-9A-F]{2}|[0-9A-F]{8}(?:-[0-9A-F]{4}){3}-[0-9A-F]{12}")


@dataclass(slots=True)
class Stream:
    """One connection, as the Bluetooth thread hands it over. Either thread may call its functions."""

    decoder: BleDecoder
    review: Callable[[float], object]
    abort: Callable[[Exception], object]
    packets: deque[tuple[float, bytes]] = field(default_factory=lambda: deque(maxlen=MAX_PACKETS_PER_POLL))
    ended: bool = False
    gave_samples: bool = False


class BleLink:
    utc_clock = False
    patience_s = 1.0

    def __init__(self, address: str, protocol: str | None, columns: tuple[str, ...] | None) -> None:
        self.address, self.protocol, self.columns = address, protocol, columns
        self.health = LinkHealth()
        self.si_units = True
        self.stream: Stream | None = None
        self.beat_at = self._polled_at = 0.0
        """The latest of the polls that come once a second, leaving out those in between."""
        self.close: Callable[[], None] = lambda: None
        self._intake: Intake | None = None

    def poll(self, now: float) -> Arrival | None:
        if now - self._polled_at > 0.5:
            self.beat_at = now
        self._polled_at = now
        stream, intake = self.stream, self._intake
        if stream is None or (stream.ended and not stream.packets):
            return None
        if intake is None or intake.decoder is not stream.decoder:
            intake = self._intake = Intake(stream.decoder, self.health, self.address, now)
            self.si_units = stream.decoder.si_units
        taken = [stream.packets.popleft() for _ in range(len(stream.packets))]
        packets = [packet for _, packet in taken]
        reviews, problem = intake.reviews, self.health.problem
        try:
            if len(packets) >= MAX_PACKETS_PER_POLL or sum(map(len, packets)) >= MAX_BYTES_PER_POLL:
                self.health.bad_frames += len(packets)
                raise DeviceError(FLOOD)
            arrival = intake.take(packets, taken[-1][0] if taken else now, now)
        except DeviceError as error:
            stream.abort(error)
            return None
        stream.gave_samples = intake.streaming
        if stream.ended:
            self.health.problem = problem
        elif now - intake.last_sample_at >= stream.decoder.silence_s:
            stream.abort(SilentError())  # BlueZ does not always report a dead link
        elif intake.reviews != reviews:
            stream.review(intake.rate_hz)
        return arrival


class SilentError(Exception):
    pass


class BleHub:
    """`adapters` are names such as hci0; with none, the system's default is used."""

    def __init__(self, adapters: Sequence[str] = (), max_links: int = 5) -> None:
        if max_links < 1:
            raise IngestError(f"max_links must be at least 1, not {max_links}")
        for name in adapters:
            if not re.fullmatch(r"hci\d+", name):
                raise IngestError(f"adapter {name!r} is not a name such as hci0; `wristline scan` shows them")
        self._adapters, self._max_links = tuple(dict.fromkeys(adapters)), max_links
        self._running: tuple[Central, threading.Thread] | None = None

    def link(
        self, address: str, *, protocol: str | None = None, columns: str | Sequence[str] | None = None
    ) -> BleLink:
        address = check_settings(address, protocol=protocol, columns=columns)
        link = BleLink(address, protocol, None if columns is None else check_columns(columns))
        if self._running is None:
            from wristline_ingest.links.ble_central import Central

            central = Central(self._adapters, self._max_links)
            self._running = central, threading.Thread(target=central.run, name="ble", daemon=True)
            self._running[1].start()
        self._running[0].add(link)
        return link

    def close(self) -> None:
        """Stops the sensors and disconnects, or BlueZ would keep the links and hide them from every scan."""
        if self._running:
            (central, thread), self._running = self._running, None
            central.stop()
            thread.join(3)


def check_settings(
    address: str, *, protocol: str | None = None, columns: str | Sequence[str] | None = None
) -> str:
    """Raises what BleHub.link would. Returns the address in its usual spelling."""
    spelled = address.strip().upper()
    if len(spelled) == 17:
        spelled = spelled.replace("-", ":")
    if not _ADDRESS.fullmatch(spelled):
        raise IngestError(
            f"{address!r} is not a Bluetooth address such as C4:11:22:33:44:55; `wristline scan` lists them"
        )
    if protocol not in (None, *BLE_DEVICES):
        raise IngestError(
            f"protocol {protocol!r} is not one for BLE: leave it out, or use {', '.join(BLE_DEVICES)}"
        )
    if columns is not None:
        check_columns(columns)
    return spelled
