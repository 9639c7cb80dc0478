"""Watches and phones that push their samples to the gateway with the Sensor Logger app."""

import logging
import math
import threading
import time
from collections import deque

from wristline_ingest import clock
from wristline_ingest.devices.sensor_logger import Message, phone_readings, read_message, wrist_readings
from wristline_ingest.errors import IngestError
from wristline_ingest.links.base import Arrival, LinkHealth
from wristline_ingest.links.reorder import MAX_WAITING, Reorder

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 8 * 2**20
ANY_DEVICE = "*"
PROTOCOLS = ("watch", "phone")
_LOOK_EVERY_S, _OVERDUE_S = 0.25, 5.0
_SILENT_S = 30.0
_NO_SAMPLES_S = 20.0
_MOST_AHEAD_S = 300.0
_MAX_STRANGERS_LOGGED = 100
_NO_SAMPLES = {
    "watch": "No wrist motion is arriving. Open Sensor Logger on the watch and turn on Wrist Motion.",
    "phone": "No acceleration is arriving. Turn on Accelerometer, Gravity and Gyroscope.",
}


class PushLink:
    si_units = True
    utc_clock = True

    def __init__(self, device_id: str, protocol: str) -> None:
        self.health = LinkHealth()
        self.device_id = device_id
        self.closed = False
        self.patience_s = 1.0
        self._protocol = protocol
        self._lock = threading.Lock()
        self._reorder = Reorder()
        self._sessions: deque[str] = deque(maxlen=8)
        self._heard_at = self._sampled_at = clock.now()
        self._advice: str | None = None
        self._bad = 0
        self._period_s = -math.inf

    def accept(self, message: Message) -> str | None:
        readings = (phone_readings if self._protocol == "phone" else wrist_readings)(message)
        times = [time_ns / 1e9 for time_ns in readings.times_ns]
        with self._lock:
            if times and self.device_id == ANY_DEVICE:  # not on the app's test message
                self.device_id = message.device_id
            if self.device_id not in (ANY_DEVICE, message.device_id):  # two phones began at once
                return None
            now = clock.now()
            self._period_s, self._heard_at = min(1.0, now - self._heard_at), now
            self.health.connected, self.health.device = True, f"sensor-logger {self._protocol}"
            self._bad += readings.bad
            if readings.battery_percent is not None:
                self.health.battery_percent = readings.battery_percent
            if new_recording := message.session_id not in self._sessions:
                self._sessions.append(message.session_id)
                self._sampled_at = now
            if len(self._reorder) + len(times) > MAX_WAITING:
                self._bad += len(times)
                self._advice = "Far more is arriving than a wrist sends, so some is dropped. Set 50 Hz."
            elif times and max(times) > time.time() + _MOST_AHEAD_S:
                self._bad += len(times)
                self._advice = "The phone's clock is minutes ahead of the gateway's. Set both automatically."
            elif times:
                first = message.message_id == 0
                self._reorder.add(times, readings.values, now, first=first, new_recording=new_recording)
                self._sampled_at, self._advice = now, None
            else:
                self._advice = _NO_SAMPLES[self._protocol] if now - self._sampled_at > _NO_SAMPLES_S else None
            return self._advice

    def poll(self, now: float) -> Arrival | None:
        with self._lock:
            run = self._reorder.take(math.inf if self.closed else now)
            self.health.bad_frames = self._bad + self._reorder.too_late
            self.patience_s = self._patience_s(now)
            advice = self._advice
            if now - self._heard_at > _SILENT_S:
                self.health.connected = False
                advice = (
                    "nothing is being pushed. Start a recording in Sensor Logger, with pushing turned on."
                )
        self.health.problem = advice and f"phone {self.device_id[:64]!r}: {advice}"
        if run is None:
            return None
        self.health.connections += run.fresh
        return Arrival(now, run.values, run.times)

    def _patience_s(self, now: float) -> float:
        """Phones push at a steady period, so the next message is looked for only from when it is due."""
        due_in_s = self._heard_at + self._period_s - now
        if due_in_s < -_OVERDUE_S:
            return 1.0
        return min(1.0, _LOOK_EVERY_S * max(1, math.ceil(due_in_s / _LOOK_EVERY_S)))  # phones share wake-ups

    def close(self) -> None:
        """Polls after this give up every hole, and hand over what was held until they return None."""
        self.closed = True


class PushHub:
    """Hands each pushed message to the link of the phone that sent it. Safe to call from any thread."""

    def __init__(self) -> None:
        self._links: dict[str, PushLink] = {}
        self._strangers: set[str] = set()
        self._lock = threading.Lock()

    def link(self, device_id: str, *, protocol: str | None = None) -> PushLink:
        """ANY_DEVICE takes the first phone with samples and no link of its own, and keeps to it."""
        check_settings(protocol=protocol)
        with self._lock:
            self._links[device_id] = link = PushLink(device_id, protocol or "watch")
        return link

    def receive(self, body: bytes) -> str | None:
        """Returns what the phone's owner should be told, if anything."""
        if len(body) > MAX_BODY_BYTES:
            raise IngestError(
                f"the message is over {MAX_BODY_BYTES >> 20} MiB; shorten the app's batch period"
            )
        if (message := read_message(body)) is None:
            return None
        if link := self._link_of(message.device_id):
            return link.accept(message)
        shown = message.device_id[:64]
        advice = f"The gateway does not know this phone. Add a [[wrist]] with push = {shown!r} to its config."
        if shown not in self._strangers and len(self._strangers) < _MAX_STRANGERS_LOGGED:
            self._strangers.add(shown)
            log.warning(
                "a phone pushes samples that are ignored; to use them, add a wrist with push = %r", shown
            )
        return advice

    def _link_of(self, device_id: str) -> PushLink | None:
        with self._lock:
            link = self._links.get(device_id)
            if link is None or link.closed:
                link = self._links.get(ANY_DEVICE)
            if link is None or link.closed or link.device_id not in (ANY_DEVICE, device_id):
                return None
            return link


def check_settings(*, protocol: str | None = None) -> None:
    if protocol not in (None, *PROTOCOLS):
        raise IngestError(
            f"protocol {protocol!r} is not one for pushed samples: use {' or '.join(PROTOCOLS)}"
        )
