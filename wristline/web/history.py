"""Where the page finds a wearer's day."""

import threading
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from wristline.fleet.records import Key, read_minute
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

    def wearers(self) -> list[Key]:
        """Who has minutes here, each with the latest."""


class RecentMinutes:
    """The minutes that this process has seen. The oldest hour makes room for a new one."""

    note = (
        f"From memory: whole minutes since this program started, for at most {MAX_HOURS_EACH} hours "
        f"a wearer and {MAX_HOURS:,} in all. The full record is the collector's."
    )

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._wearers: dict[tuple[str, str], dict[int, Packed]] = {}
        self._order: dict[tuple[str, str, int], None] = {}
        self._latest: dict[tuple[str, str], int] = {}

    def add(self, minute: Minute) -> None:
        (wearer, source, start), record = read_minute(minute)
        hour, row = divmod(start, 60)
        with self._lock:
            self._latest[wearer, source] = start
            hours = self._wearers.setdefault((wearer, source), {})
            if hour not in hours:
                hours[hour], self._order[wearer, source, hour] = np.zeros((60, 60), np.uint32), None
            hours[hour][row] = Seconds(hours[hour][row]).merge(Seconds(record.seconds.packed)).packed
            if len(hours) > MAX_HOURS_EACH:
                self._forget(wearer, source, next(iter(hours)))
            elif len(self._order) > MAX_HOURS:
                self._forget(*next(iter(self._order)))

    def wearers(self) -> list[Key]:
        with self._lock:
            return [(*who, minute) for who, minute in self._latest.items()]

    def minutes(self, wearer: str, source: str, start: int, end: int) -> tuple[NDArray[np.int64], Packed]:
        hours, nothing = range(start // 60, end // 60 + 1), np.zeros((60, 60), np.uint32)
        with self._lock:
            known = self._wearers.get((wearer, source), {})
            packed = np.concatenate([known.get(hour, nothing) for hour in hours])
        minutes = np.arange(hours.start * 60, hours.stop * 60)
        wanted = packed.any(axis=1) & (minutes >= start) & (minutes < end)
        return minutes[wanted], packed[wanted]

    def _forget(self, wearer: str, source: str, hour: int) -> None:
        del self._order[wearer, source, hour], self._wearers[wearer, source][hour]
        if not self._wearers[wearer, source]:
            del self._wearers[wearer, source], self._latest[wearer, source]
