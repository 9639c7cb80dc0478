"""Writes what one wrist sends to a new recording, with the labels in force when each sample was taken."""

import itertools
import logging
import math
import time
from collections import Counter
from pathlib import Path

import numpy as np

from wristline_ingest import clock
from wristline_ingest.recordings import RecordingWriter
from wristline_ingest.samples import Samples
from wristline_ingest.source import Source
from wristline_ingest.windows import GAP_S

log = logging.getLogger(__name__)


class Labels:
    """The label over time, on the clock of `clock.now()`. Empty is unlabelled."""

    def __init__(self, first: str) -> None:
        self.since, self.names = [-math.inf], [first]

    def change(self, at: float, name: str) -> None:
        self.since.append(at)
        self.names.append(name)


class Recorder:
    def __init__(
        self, source: Source, stem: Path, labels: Labels | None, seconds: float, *, replayed: bool
    ) -> None:
        """The file is `stem`-NN.csv, made with the first sample and never in place of another."""
        self.source, self.stem = source, stem
        self.path: Path | None = None
        self.seconds_by_label: Counter[str] = Counter()
        self.done = False
        self._labels, self._seconds, self._replayed = labels, seconds, replayed
        self._writer: RecordingWriter | None = None
        self._unix_less_now = time.time() - clock.now()
        self._last_s, self._end_s = -math.inf, math.inf
        self._problem: str | None = None

    def read(self, now: float) -> None:
        samples = None if self.done else self.source.read(now)
        if self.source.problem != self._problem:
            self._problem = self.source.problem
            if self._problem:
                log.warning("%s: %s", self.stem.parent.name, self._problem)
        if samples:
            self._write(samples, now)
        self.done |= self.source.ended

    def close(self) -> None:
        try:
            self.source.close()
            # A phone's samples may still be waiting behind a hole.
            while not (self.done or self._replayed) and (samples := self.source.read(now := clock.now())):
                self._write(samples, now)
        finally:
            if self._writer:
                self._writer.close()

    def _write(self, samples: Samples, now: float) -> None:
        zero_unix = self.source.zero_unix
        times = samples.times + (self._unix_less_now if zero_unix is None else zero_unix)
        if self._writer is None:
            self._writer, self._end_s = self._create(), times[0] + self._seconds
        self.done = times[-1] >= self._end_s
        # A file's times must rise, so what a phone sends long after newer samples is left out.
        kept = (times > self._last_s) & (times < self._end_s)
        if not len(times := times[kept]):
            return
        steps, self._last_s = np.diff(times, prepend=self._last_s), times[-1]
        names = np.full(len(times), "", object)
        if self._labels:
            taken_at = np.full(len(times), now) if self._replayed else times - self._unix_less_now
            names[:] = np.take(self._labels.names, np.searchsorted(self._labels.since, taken_at, "right") - 1)
        for name in set(names):
            self.seconds_by_label[name] += steps[(names == name) & (steps <= GAP_S)].sum()
        self._writer.write(Samples(times, samples.values[kept], names if self._labels else None))

    def _create(self) -> RecordingWriter:
        self.stem.parent.mkdir(parents=True, exist_ok=True)
        paths = (self.stem.with_name(f"{self.stem.name}-{number:02}.csv") for number in itertools.count(1))
        self.path = next(path for path in paths if not path.exists())
        self.path.touch(0o600, exist_ok=False)  # private: movement tells much about a person
        return RecordingWriter(self.path)
