"""Where the page finds a wearer's day."""

import threading
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from wristline.fleet.records import read_minute
from wristline.messages import Minute
from wristline_inference.minutes import Packed, Seconds

MAX_HOURS_EACH = 48
MAX_HOURS = 4000
"""Over all wearers: a shift for 500 of them, in 58 MB."""


class History(Protocol):
    note: str
    """Tells the reader what this history can lack."""

    def minutes(self, wearer: str, source: str, start: int, end: int) -> tuple[NDArray[np.int64], Packed]:
        """The Unix minutes with data in the range, rising, and their (n, 60) seconds."""


class RecentMinutes:
    """The minutes that this process has seen. The oldest hour makes room for a new one."""

    note = (
        f"From memory: whole minutes since this program started, for at most {MAX_HOURS_EACH} hours "
        f"a wearer and {MAX_HOURS:,} in all. The full record is the collector's."
    )

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._hours: dict[tuple[str, str, int], Packed] = {}

    def add(self, minute: Minute) -> None:
        (wearer, source, start), record = read_minute(minute)
        hour, row = divmod(start, 60)
        with self._lock:
            if (wearer, source, hour) not in self._hours:
                own = [key for key in self._hours if key[0] == wearer]
                if len(own) >= MAX_HOURS_EACH or len(self._hours) >= MAX_HOURS:
                    del self._hours[own[0] if len(own) >= MAX_HOURS_EACH else next(iter(self._hours))]
                self._hours[wearer, source, hour] = np.zeros((60, 60), np.uint32)
            seconds = self._hours[wearer, source, hour]
            seconds[row] = Seconds(seconds[row]).merge(Seconds(record.seconds.packed)).packed

    def minutes(self, wearer: str, source: str, start: int, end: int) -> tuple[NDArray[np.int64], Packed]:
        hours, nothing = range(start // 60, end // 60 + 1), np.zeros((60, 60), np.uint32)
        with self._lock:
            packed = np.concatenate([self._hours.get((wearer, source, hour), nothing) for hour in hours])
        minutes = np.arange(hours.start * 60, hours.stop * 60)
        wanted = packed.any(axis=1) & (minutes >= start) & (minutes < end)
        return minutes[wanted], packed[wanted]
