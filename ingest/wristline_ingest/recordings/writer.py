"""Writes plain and labelled recordings as CSV, gzipped CSV or Parquet."""

import csv
import gzip
from pathlib import Path
from typing import Any, Self

import numpy as np

from wristline_ingest.errors import IngestError
from wristline_ingest.samples import Samples

PLAIN_COLUMNS = ("time", "ax", "ay", "az", "gx", "gy", "gz")
FORMAT_VERSION = 1
VERSION_KEY = b"wristline.recording"
SUFFIXES = (".csv", ".csv.gz", ".parquet")


class RecordingWriter:
    """Appends samples to a new file. A CSV file is whole after every write; Parquet only once closed."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        name = self.path.name.lower()
        if not name.endswith(SUFFIXES):
            raise IngestError(f"{self.path}: a recording's name must end in {', '.join(SUFFIXES)}")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._file = _ParquetFile(self.path) if name.endswith(".parquet") else _CsvFile(self.path)
        self._labelled: bool | None = None

    def write(self, samples: Samples) -> None:
        """The first samples decide whether the file has a label column."""
        labelled = samples.labels is not None
        if self._labelled is None:
            self._labelled = labelled
            self._file.begin(labelled)
        elif labelled != self._labelled:
            raise IngestError(f"{self.path}: give labels with every write or with none")
        self._file.write(samples)

    def close(self) -> None:
        if self._labelled is None:
            self._labelled = False
            self._file.begin(labelled=False)
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def write_recording(path: str | Path, samples: Samples) -> None:
    with RecordingWriter(path) as writer:
        writer.write(samples)


def written_by_us(metadata: dict[bytes, bytes]) -> bool:
    """Whether a Parquet file's metadata bears our version, and so vouches for its units."""
    version = metadata.get(VERSION_KEY)
    if version not in (None, str(FORMAT_VERSION).encode()):
        raise IngestError("a newer wristline wrote it: upgrade to read it")
    return version is not None


class _CsvFile:
    def __init__(self, path: Path) -> None:
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        self._text = opener(path, "wt", encoding="utf-8", newline="")
        self._rows = csv.writer(self._text, lineterminator="\n")

    def begin(self, labelled: bool) -> None:
        self._rows.writerow(PLAIN_COLUMNS + ("label",) * labelled)

    def write(self, samples: Samples) -> None:
        # NumPy spells a float32 with the fewest digits that read back as the same number.
        columns = [samples.times.round(6).tolist(), *samples.values.astype(np.float32).T.astype(str).tolist()]
        if samples.labels is not None:
            columns.append(samples.labels.tolist())
        self._rows.writerows(zip(*columns, strict=True))
        self._text.flush()

    def close(self) -> None:
        self._text.close()


class _ParquetFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._writer: Any = None

    def begin(self, labelled: bool) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        fields = [("time", pa.float64()), *((name, pa.float32()) for name in PLAIN_COLUMNS[1:])]
        fields += [("label", pa.string())] * labelled
        schema = pa.schema(fields, metadata={VERSION_KEY: str(FORMAT_VERSION)})
        self._writer = pq.ParquetWriter(self._path, schema, compression="zstd", use_dictionary=["label"])

    def write(self, samples: Samples) -> None:
        import pyarrow as pa

        columns = [samples.times, *samples.values.T, *([] if samples.labels is None else [samples.labels])]
        self._writer.write_table(pa.table(columns, schema=self._writer.schema), row_group_size=1 << 18)

    def close(self) -> None:
        self._writer.close()
