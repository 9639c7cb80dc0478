"""Plays a recording as if it were a live wrist."""

import logging
import math
import time
from typing import TYPE_CHECKING

from wristline_ingest.errors import IngestError
from wristline_ingest.links.base import LinkHealth
from wristline_ingest.samples import Samples

if TYPE_CHECKING:
    from wristline_ingest.recordings import Recording

log = logging.getLogger(__name__)

_MOST_PER_READ_S = 120.0  # a fast replay must leave the loop time for live wrists
_LONGEST_PAUSE_S = 30.0


class Replay:
    def __init__(self, recording: "Recording", speed: float = 1.0) -> None:
        self.health = LinkHealth(connected=True, connections=1)
        # A file without a clock starts now.
        self.zero_unix = float(int(time.time())) if recording.start_unix is None else recording.start_unix
        self.patience_s = 1.0 if speed <= 1 else 0.1 if speed < 1000 else 0.0
        self.problem: str | None = None
        self.rate_hz: float | None = None
        self.ended = False
        self.recording = recording
        self._chunks, self._speed = recording.chunks(), speed
        self._chunk = next(self._chunks, None)
        self._played_s = 0.0
        self._read_at: float | None = None

    def read(self, now: float) -> Samples | None:
        elapsed_s, self._read_at = 0.0 if self._read_at is None else now - self._read_at, now
        while self._chunk is not None and not len(self._chunk):
            self._chunk = self._next_chunk()
        if self._chunk is None:
            for warning in () if self.ended else self.recording.warnings:
                log.warning("%s", warning)
            self.ended = True
            return None
        times, values = self._chunk.times, self._chunk.values
        if times[0] - self._played_s > _LONGEST_PAUSE_S:
            self._played_s = float(times[0])  # nobody wants to sit through a night's gap
        self._played_s += (
            _MOST_PER_READ_S if math.isinf(self._speed) else min(elapsed_s * self._speed, _MOST_PER_READ_S)
        )
        count = int(times.searchsorted(self._played_s, "right"))
        self._chunk = Samples(times[count:], values[count:])
        if count > 1:
            self.rate_hz = (count - 1) / float(times[count - 1] - times[0])
        if count == len(times):
            self._played_s = float(times[-1])
        return Samples(times[:count], values[:count])

    def start_after(self, unix_s: int) -> None:
        """For a file without a clock: an earlier, fast replay has used the seconds up to here."""
        if self.recording.start_unix is None:
            self.zero_unix = max(self.zero_unix, unix_s)

    def close(self) -> None:
        self._chunk = None

    def _next_chunk(self) -> Samples | None:
        try:
            return next(self._chunks, None)
        except (IngestError, OSError) as error:
            self.problem = str(error)
            return None
