"""One connection's bytes through its decoder, with the link's health kept up to date."""

import logging
from collections.abc import Sequence

from wristline_ingest.devices.base import Block, Decoder
from wristline_ingest.links.base import Arrival, LinkHealth
from wristline_ingest.samples import MIN_RATE_HZ

log = logging.getLogger(__name__)

MAX_BYTES_PER_POLL = 65536
FLOOD = "it sends far more than a wrist sensor would, so its data is dropped. Pace it at 25 to 200 Hz."
_FORMAT = "A line must be ax,ay,az,gx,gy,gz, with or without a clock first; otherwise set `columns`."


class Intake:
    def __init__(self, decoder: Decoder, health: LinkHealth, name: str, now: float) -> None:
        self.decoder = decoder
        self.last_sample_at = now
        self.streaming = False
        self.rate_hz = 0.0
        self.reviews = 0
        self._health, self._name = health, name
        self._bad_frames = self._restarts = self._samples = 0
        self._heard = False
        self._review_from = now

    def take(self, packets: Sequence[bytes], at: float, now: float) -> Arrival | None:
        block = None
        if packets:
            self._heard = True
            block = self.decoder.decode(packets)
            self._count(block, now)
        if now - self._review_from >= self.decoder.silence_s:
            self._review(now)
        return Arrival(at - block.held_s, block.values, block.device_s) if block else None

    def _count(self, block: Block | None, now: float) -> None:
        decoder, health = self.decoder, self._health
        if decoder.bad_frames != self._bad_frames:
            health.bad_frames += decoder.bad_frames - self._bad_frames
            self._bad_frames = decoder.bad_frames
        if decoder.battery_percent is not None:
            health.battery_percent = decoder.battery_percent
        if block is None:
            return
        if not self.streaming or decoder.restarts != self._restarts:
            self.streaming, self._restarts = True, decoder.restarts
            health.connections += 1
            health.device = decoder.protocol
            if health.connections == 1 and not decoder.has_gyro:
                log.info("%s sends three axes, so it runs without a gyroscope", self._name)
        if not self.rate_hz and not self._samples:
            health.problem = None
            self._review_from = now
        self._samples += len(block.values)
        self.last_sample_at = now

    def _review(self, now: float) -> None:
        self.reviews += 1
        was_slow = 0 < self.rate_hz < MIN_RATE_HZ
        self.rate_hz = self._samples / (now - self._review_from)
        if self.rate_hz >= MIN_RATE_HZ:
            self._health.problem = self.decoder.problem and f"{self._name}: {self.decoder.problem}"
        elif self.rate_hz and was_slow:  # once may only be the start or the end of a stream
            self._explain(f"it sends about {self.rate_hz:.0f} samples a second. Make it send 25 or more.")
        elif not self.rate_hz and self._heard:
            self._explain("its data holds no samples." + ("" if self.decoder.si_units else f" {_FORMAT}"))
        elif not self.rate_hz:
            self._health.problem = (
                f"{self._name}: it is connected but silent. Check that it is on and sending."
            )
        self._samples, self._heard, self._review_from = 0, False, now

    def _explain(self, problem: str) -> None:
        """The first example stays, so that the log says it once."""
        problem = f"{self._name}: {problem}"
        if not (self._health.problem or "").startswith(problem[: len(self._name) + 16]):
            self._health.problem = f"{problem} {self.decoder.evidence()}".rstrip()
