"""The Python API: the gateway's pipeline on a file, an array or a stream of samples."""

import logging
import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from wristline.errors import WristlineError
from wristline.messages import check_id
from wristline.pipeline import Batch, Models, Pipeline
from wristline_ingest.samples import MAX_RATE_HZ, MIN_RATE_HZ, Samples, Values
from wristline_ingest.units import UnitFinder
from wristline_ingest.windows import next_due_s

if TYPE_CHECKING:
    from wristline_ingest.recordings import Recording

log = logging.getLogger(__name__)

DEFAULT_WEARER = "wrist"


class State(dict[str, Any]):
    """A `state` message with its `offset`, as a dict whose keys are also attributes."""

    __slots__ = ()

    def __getattr__(self, key: str) -> Any:
        try:
            return self[key]
        except KeyError:
            raise AttributeError(key) from None


class SingleWrist:
    """The pipeline for one wrist whose samples are timed from the first."""

    def __init__(self, models: Models, wearer: str, start_unix: float | None) -> None:
        self._pipeline, self._wearer = Pipeline(models), check_id(wearer, "the wearer id")
        self._wrist = self._pipeline.open()
        self._start = None if start_unix is None else np.datetime64(round(start_unix * 1000), "ms")
        self._detail: tuple[str | None, float | None] = (None, None)
        self._detail_until = 0

    def batches(self, chunks: Iterable[Samples]) -> Iterator[Batch]:
        for samples in chunks:
            self._pipeline.push(self._wrist, samples)
            yield from self._pipeline.take()

    def states(self, batch: Batch) -> list[State]:
        offsets = batch.seconds.tolist()
        times: Iterable[str | None] = [None] * len(offsets)
        if self._start is not None:
            ends = self._start + batch.seconds.astype("timedelta64[s]")
            times = np.datetime_as_string(ends, timezone="UTC").tolist()
        states = [
            State(
                wearer=self._wearer,
                time=time,
                offset=float(offset),
                activity=activity,
                confidence=confidence,
                energy_level=level,
                met=met,
                cadence=cadence,
            )
            for time, offset, (activity, confidence, level, met, cadence) in zip(
                times, offsets, batch.rows(), strict=True
            )
        ]
        if detail := self._pipeline.models.detail:
            for row, (state, offset) in enumerate(zip(states, offsets, strict=True)):
                if row in batch.details:
                    self._detail, self._detail_until = batch.details[row], offset + detail.hop_s
                fresh = offset < self._detail_until
                state["detail"], state["detail_confidence"] = self._detail if fresh else (None, None)
        return states


class Stream:
    """Classifies evenly spaced samples as they come. Any chunk size gives the same states.

    Units are m/s² with gravity and rad/s, unless the signal shows otherwise or `accel_unit` and
    `gyro_unit` name them. `start` is the first sample's Unix time; without it, `time` is None.
    """

    def __init__(
        self,
        rate: float,
        *,
        start: float | None = None,
        wearer: str = DEFAULT_WEARER,
        model: str | Path | None = None,
        detail: bool = False,
        detail_model: str | Path | None = None,
        accel_unit: str | None = None,
        gyro_unit: str | None = None,
    ) -> None:
        if not MIN_RATE_HZ <= rate <= MAX_RATE_HZ:
            raise WristlineError(
                f"rate must be {MIN_RATE_HZ:g} to {MAX_RATE_HZ:g} samples a second, not {rate}"
            )
        self._rate = rate
        self._units = UnitFinder(accel_unit, gyro_unit, expect_si=True)
        self._wrist = SingleWrist(Models.load(model, detail, detail_model), wearer, start)
        self._waiting: list[Values] = []
        self._count = self._done = self._due = 0

    def push(self, samples: ArrayLike) -> list[State]:
        """Takes one sample or an (n, 6) array, or (n, 3) without a gyroscope. A row with NaN is missing."""
        values = _as_values(samples)
        self._waiting.append(values)
        self._count += len(values)
        if self._count < self._due:
            return []
        values = np.concatenate(self._waiting) if len(self._waiting) > 1 else values
        times = np.arange(self._done, self._count) / self._rate
        self._waiting, self._done = [], self._count
        self._due = math.floor(next_due_s((self._count - 1) / self._rate) * self._rate) + 2
        converted = self._units.convert(times, values)
        if self._units.problem and not self._units.accel_unit:
            raise WristlineError(self._units.problem)
        return [state for batch in self._wrist.batches([converted]) for state in self._wrist.states(batch)]


def _as_values(samples: ArrayLike) -> Values:
    try:
        # A copy, since the caller may fill the same buffer again.
        values = np.array(samples, np.float32, ndmin=2)
    except (TypeError, ValueError) as error:
        raise WristlineError(f"samples must be rows of numbers: {error}") from None
    if values.ndim == 2 and values.shape[1] == 6:
        return values
    if not values.size:
        return values.reshape(0, 6)
    if values.ndim == 2 and values.shape[1] == 3:
        return np.hstack([values, np.zeros_like(values)])
    raise WristlineError(
        f"samples must have the shape (n, 6), or (n, 3) without a gyroscope, not {values.shape}"
    )


def classify(
    source: str | os.PathLike[str] | ArrayLike,
    rate: float | None = None,
    *,
    wearer: str = DEFAULT_WEARER,
    model: str | Path | None = None,
    detail: bool = False,
    detail_model: str | Path | None = None,
    **reading: Any,
) -> list[State]:
    """A state for each second of a recording, or of an (n, 6) array sampled at `rate`.

    Further keywords are those of `Stream` for an array, and the reading flags of `wristline classify`
    for a file (`accel_unit`, `sensor`, `timezone`, ...). Bad input raises a ValueError that says why.
    """
    if not isinstance(source, str | os.PathLike):
        if rate is None:
            raise WristlineError("an array has no clock: give its samples a second as rate=")
        stream = Stream(rate, wearer=wearer, model=model, detail=detail, detail_model=detail_model, **reading)
        return stream.push(source)

    from wristline_ingest.recordings import ReadOptions, open_recording

    recording = open_recording(os.fspath(source), ReadOptions(rate_hz=rate, **reading))
    wrist = SingleWrist(Models.load(model, detail, detail_model), wearer, recording.start_unix)
    return [
        state for batch in wrist.batches(chunks_with_warnings(recording)) for state in wrist.states(batch)
    ]


def chunks_with_warnings(recording: "Recording") -> Iterator[Samples]:
    yield from recording.chunks()
    for warning in recording.warnings:
        log.warning("%s", warning)
