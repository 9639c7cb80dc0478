"""A sensor on a serial port. The caller's loop reads it; whatever can block runs in a passing thread."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future

from wristline_ingest.devices.base import Decoder, Dialogue, Discard, SetBaud
from wristline_ingest.devices.text import TextLines
from wristline_ingest.devices.text_fields import check_columns
from wristline_ingest.devices.witmotion import WitMotionSerial
from wristline_ingest.errors import IngestError
from wristline_ingest.links.backoff import backoff_s
from wristline_ingest.links.base import Arrival, LinkHealth
from wristline_ingest.links.intake import FLOOD, MAX_BYTES_PER_POLL, Intake
from wristline_ingest.links.serial_port import TTY_BUFFER_BYTES, Port, PortFinder, explain

PROTOCOLS = ("text", "witmotion")
BAUDS = (115200, 9600, 230400, 57600, 38400, 19200, 460800, 921600, 4800)
MAX_BYTES_PER_S = 80_000
_SHORTEST_PATIENCE_S = 0.04
_LONGEST_RETRY_S = 4.0
_HUNG_S = 10.0
_BAUD_TRIAL_S, _SILENT_TRIAL_S = 1.0, 5.0
_LOST_S = 3.0
# Reopening resets many boards: that revives one that hangs, but must not cut its boot short.
_REOPEN_SILENT_S = 60.0
_TEXT = bytes(range(0x20, 0x7F)) + b"\t\r\n\x1b"


class SerialLink:
    utc_clock = False

    def __init__(
        self,
        port: str,
        *,
        protocol: str | None = None,
        baud: int | None = None,
        dtr: bool = True,
        rts: bool = True,
        columns: str | Sequence[str] | None = None,
    ) -> None:
        check_settings(protocol=protocol, baud=baud, columns=columns)
        self.health = LinkHealth()
        self.si_units = protocol == "witmotion"
        self.patience_s = 0.25
        self.baud = baud or BAUDS[0]
        self._name, self._protocol, self._lines = port, protocol, (dtr, rts)
        self._baud_is_set = baud is not None
        self._columns = None if columns is None else check_columns(columns)
        self._finder = PortFinder(port)
        self._port: Port | None = None
        self._job: Future[Port] | None = None
        self._job_seen_at: float | None = None
        self._intake: Intake | None = None
        self._probe: WitMotionSerial | None = None
        self._witmotion_found = self._baud_change_unproven = self._closed = False
        self._noise_since: float | None = None
        self._failures = 0
        self._allowance = float(MAX_BYTES_PER_POLL)
        self._retry_at = self._read_at = 0.0
        self._open()

    def poll(self, now: float) -> Arrival | None:
        try:
            if self._job:
                self._collect(self._job, now)
            if self._port and self._intake:
                return self._read(self._port, self._intake, now)
        except OSError as error:
            self._drop(explain(error), now)
        if not (self._job or self._closed) and now >= self._retry_at:
            self._open()
        return None

    def close(self) -> None:
        self._closed = True
        self._finder.release()
        self._let_go()

    def _read(self, port: Port, intake: Intake, now: float) -> Arrival | None:
        data = port.read()
        elapsed, self._read_at = now - self._read_at, now
        self._allowance = min(MAX_BYTES_PER_POLL, self._allowance + MAX_BYTES_PER_S * elapsed) - len(data)
        if self._allowance <= 0:
            self._allowance = max(self._allowance, -MAX_BYTES_PER_POLL)
            self.health.bad_frames += 1
            self.health.problem = f"{self._name}: {FLOOD}"
            self.patience_s = _SHORTEST_PATIENCE_S
            self._listen(now)
            return None
        arrival = intake.take((data,) if data else (), now, now)
        if arrival:
            # A poll just after another says little about the rate.
            if elapsed > 0.5 * self.patience_s or len(data) > TTY_BUFFER_BYTES // 2:
                self.patience_s = max(
                    _SHORTEST_PATIENCE_S, min(1.0, 0.75 * TTY_BUFFER_BYTES * elapsed / len(data))
                )
            self._noise_since, self._failures, self._baud_change_unproven = None, 0, False
        elif data:
            self._identify(port, intake, data, now)
        elif intake.streaming:
            if now - intake.last_sample_at > _REOPEN_SILENT_S:
                self._drop("it fell silent, so the port is opened again.", now)
        elif (
            now - intake.last_sample_at > _SILENT_TRIAL_S and not self._baud_is_set and self.baud != BAUDS[0]
        ):
            self._talk(port, _switch_to(BAUDS[0]))  # the noise was only a board's boot loader
        return arrival

    def _identify(self, port: Port, intake: Intake, data: bytes, now: float) -> None:
        """Bytes without samples: boot messages, another protocol, or the wrong baud rate."""
        if self._probe:
            self._probe.decode((data[:TTY_BUFFER_BYTES],))
            if self._probe.recognised:
                # Older firmware ignores a new baud rate, and is then found at the old one again.
                may_change = not (self._baud_is_set or self._baud_change_unproven)
                self._witmotion_found = True
                self._baud_change_unproven |= may_change and self.baud < BAUDS[0]
                self._talk(port, WitMotionSerial.configure(self.baud, may_change))
                return
        if not self._witmotion_found and len(data.translate(None, _TEXT)) < 0.2 * len(data):
            self._noise_since = None
        elif self._noise_since is None:
            self._noise_since = now
        elif now - self._noise_since >= (_LOST_S if intake.streaming else _BAUD_TRIAL_S):
            self._witmotion_found = False
            if self._baud_is_set:
                advice = f"Is `baud` really {self.baud}?"
                self._listen(now)
            else:
                advice = "Other baud rates are being tried."
                self._talk(port, _switch_to(BAUDS[(BAUDS.index(self.baud) + 1) % len(BAUDS)]))
            self.health.problem = f"{self._name}: it sends bytes that are no known protocol. {advice}"

    def _listen(self, now: float) -> None:
        """Start decoding afresh. Until WitMotion frames are found and the sensor is set up, it is text."""
        decoder: Decoder
        if self._witmotion_found:
            decoder, self._probe = WitMotionSerial(), None
        else:
            decoder = _Deaf() if self._protocol == "witmotion" else TextLines(self._columns)
            self._probe = None if self._protocol == "text" else WitMotionSerial()
        self.si_units = decoder.si_units
        self._intake = Intake(decoder, self.health, self._name, now)
        self._noise_since, self._read_at = None, now

    def _open(self) -> None:
        self._witmotion_found = False
        self._start(lambda: self._finder.open(self.baud, *self._lines))

    def _talk(self, port: Port, dialogue: Dialogue) -> None:
        def talk() -> Port:
            try:
                port.perform(dialogue)
            except BaseException:
                port.close()
                raise
            return port

        self._port = None
        self.patience_s = 0.1
        self._start(talk)

    def _start(self, work: Callable[[], Port]) -> None:
        """The job owns the port until it hands it back."""
        job: Future[Port] = Future()

        def run() -> None:
            try:
                job.set_result(work())
            except Exception as error:  # pyserial lets termios.error and ValueError through
                job.set_exception(error if isinstance(error, OSError) else OSError(*error.args))

        self._job, self._job_seen_at = job, None
        threading.Thread(target=run, name=f"serial:{self._name}", daemon=True).start()

    def _collect(self, job: Future[Port], now: float) -> None:
        if job.done():
            self._job = None
            self._port = job.result()
            self.baud = self._port.baud
            if not self.health.connected:
                self.health.connected, self.health.problem = True, None
            self.patience_s = 0.25
            self._listen(now)
        elif self._job_seen_at is None:
            self._job_seen_at = now
        elif now - self._job_seen_at > _HUNG_S:
            self.health.connected, self.patience_s = False, 1.0
            self.health.problem = (
                f"{self._name}: the port's driver does not answer. Unplug it and plug it in again."
            )

    def _drop(self, problem: str, now: float) -> None:
        self._let_go()
        self.health.problem = f"{self._name}: {problem}"
        self.patience_s = 1.0
        self._retry_at = now + backoff_s(self._failures, _LONGEST_RETRY_S)
        self._failures += 1

    def _let_go(self) -> None:
        self.health.connected = False
        if self._port:
            self._port.close_soon()
        if self._job:
            self._job.add_done_callback(lambda job: None if job.exception() else job.result().close_soon())
        self._port = self._job = self._intake = None


class _Deaf(Decoder):
    """Stands in while a port that must be WitMotion has not shown it yet."""

    def decode(self, packets: Sequence[bytes]) -> None:
        return None


def _switch_to(baud: int) -> Dialogue:
    yield SetBaud(baud)
    yield Discard()


def check_settings(
    *, protocol: str | None = None, baud: int | None = None, columns: str | Sequence[str] | None = None
) -> None:
    """Raises what SerialLink would, without opening anything."""
    if protocol not in (None, *PROTOCOLS):
        raise IngestError(f"protocol {protocol!r} is not one for serial ports: use {' or '.join(PROTOCOLS)}")
    if baud is not None and not 2400 <= baud <= 12_000_000:
        raise IngestError(
            f"baud {baud} is outside 2400 to 12000000 (1200 starts many boards' bootloader): try 115200"
        )
    if columns is not None:
        check_columns(columns)
