"""The one place where wall time is attached to live samples.

Live samples lie on the monotonic clock, and their windows end on what were whole UTC seconds at the
start. A jump of the host's clock changes only the whole number of seconds added to them.
"""

import logging
import math
import time
from pathlib import Path

from wristline_ingest import clock

log = logging.getLogger(__name__)

MOST_AHEAD_S = 600
"""When the host's clock goes back by less than this, we keep counting, so that no second is used twice."""

_SURELY_UNSET_BEFORE = 1_767_225_600  # 2026
_TIMESYNCD = Path("/run/systemd/timesync")


def waiting_for_ntp() -> bool:
    """True where systemd-timesyncd runs, as on Raspberry Pi OS, and has not set the clock yet."""
    return _TIMESYNCD.is_dir() and not (_TIMESYNCD / "synchronized").exists()


class WallClock:
    def __init__(self, last_recorded: int = 0) -> None:
        """`last_recorded` is the newest second of the previous run."""
        self.origin_s = clock.now() - time.time()
        self.step_s = 0
        """Added to the seconds after `origin_s`, it gives Unix time."""
        self._host_step_s = 0
        behind_s = math.ceil(last_recorded - time.time())
        unset = time.time() < _SURELY_UNSET_BEFORE or waiting_for_ntp()
        if behind_s > 0 and (behind_s < MOST_AHEAD_S or unset):
            self.step_s = behind_s
            log.warning("the host's clock is %d s behind the last record; counting on from there", behind_s)

    @property
    def ahead_s(self) -> int:
        return self.step_s - self._host_step_s

    def next_beat(self, now: float) -> float:
        """The monotonic time of the next whole second."""
        return self.origin_s + math.floor(now - self.origin_s) + 1

    def follow(self, *, anything_published: bool, idle: bool) -> int:
        """Call once a second. Returns how far the unsent minutes of this run must move."""
        off_s = time.time() - (clock.now() - self.origin_s) - self._host_step_s
        if abs(off_s) < 1:
            if self.ahead_s and idle and not waiting_for_ntp():
                self.step_s -= 1  # nobody is being recorded, so the host's clock can catch up
            return 0
        self._host_step_s += round(off_s)
        move_s = -self.ahead_s
        log.warning("the host's clock jumped by %+.0f s", off_s)
        if -MOST_AHEAD_S < move_s < 0 and anything_published:
            return 0
        self.step_s = self._host_step_s
        return move_s
