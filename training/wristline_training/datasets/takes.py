"""What the readers take and give, and the steps that they share."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from wristline_ingest.samples import Samples
from wristline_training.errors import TrainingError

log = logging.getLogger(__name__)

Table = NDArray[np.float64]

# Labels that several sets need. None of them allows stepping.
SEATED_WORK = "sit|other"
STANDING_WORK = "stand|other"
NOT_STEPPING = "sit|stand|other"


@dataclass(frozen=True, slots=True)
class SourceFile:
    path: Path
    fields: Mapping[str, str]
    """What the data set's pattern found in the path."""


@dataclass(frozen=True, slots=True)
class Change:
    """A real moment at which an activity starts or stops."""

    time_s: float
    activity: str
    starts: bool


@dataclass(frozen=True, slots=True)
class Take:
    """One labelled recording of one subject."""

    activity: str
    """What the source calls it. It names the file."""
    samples: Samples
    sensor: str = ""
    """Tells apart a subject's sensors, or the ways in which one was strapped on."""
    changes: tuple[Change, ...] = ()


def read_columns(
    path: Path, columns: Mapping[str, str], *, text: bytes | None = None, delimiter: str = ","
) -> list[NDArray[Any]]:
    """Reads `columns` (name to Arrow type) of a file, or of `text` taken from it.

    A file without a header has the columns f0, f1 and so on.
    """
    try:
        table = csv.read_csv(
            path if text is None else pa.BufferReader(text),
            csv.ReadOptions(autogenerate_column_names="f0" in columns or "f1" in columns, use_threads=False),
            csv.ParseOptions(delimiter=delimiter),
            csv.ConvertOptions(include_columns=list(columns), column_types=dict(columns), null_values=[]),
        )
    except pa.ArrowException as error:
        raise damaged(path, str(error).splitlines()[0][:120]) from error
    if not table.num_rows:
        raise damaged(path, "it has no rows")
    arrays = [column.to_numpy() for column in table.columns]
    if not all((np.abs(array) < 1e19).all() for array in arrays if array.dtype.kind == "f"):
        raise damaged(path, "some values are not numbers that a sensor gives")
    return arrays


def read_numbers(path: Path, columns: Sequence[str], **options: Any) -> Table:
    return np.column_stack(read_columns(path, dict.fromkeys(columns, "float64"), **options))


def numbered(count: int) -> list[str]:
    """The names of the first columns of a file without a header."""
    return [f"f{index}" for index in range(count)]


def damaged(path: Path, reason: str) -> TrainingError:
    return TrainingError(f"{path} is not as its data set publishes it ({reason}). Download it again.")


def skip(what: object, reason: str) -> None:
    log.info("Left out %s: %s.", what, reason)


def labelled(times: Table, values: Table, label: str | NDArray[np.object_]) -> Samples:
    """Six axes from three or six, on a clock that starts at 0 and only rises."""
    padded = np.zeros((len(times), 6), np.float32)
    padded[:, : values.shape[1]] = values
    labels = np.empty(len(times), object)
    labels[:] = label
    times, kept = np.unique(times, return_index=True)
    return Samples(times - times[0], padded[kept], labels[kept])


def evenly_spaced(arrivals: Table) -> Table:
    """The times of steady sampling, from stamps that record bursts of radio arrival."""
    if len(arrivals) < 2:
        return arrivals
    rows = np.arange(len(arrivals))
    return np.polyval(np.polyfit(rows, arrivals, 1), rows).astype(np.float64)


def paired(accel_times: Table, accel: Table, gyro_times: Table, gyro: Table) -> tuple[Table, Table]:
    """Times and six axes, at those accelerometer readings that have a gyroscope reading within 0.1 s."""
    gyro_times, order = np.unique(gyro_times, return_index=True)
    nearest = np.rint(np.interp(accel_times, gyro_times, np.arange(len(gyro_times)))).astype(np.intp)
    covered = np.abs(gyro_times[nearest] - accel_times) <= 0.1
    times = accel_times[covered]
    rotation = [np.interp(times, gyro_times, axis) for axis in gyro[order].T]
    return times, np.column_stack([accel[covered], *rotation])
