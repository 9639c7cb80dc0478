"""A recording, read in chunks."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from wristline_ingest.recordings.options import ReadOptions
from wristline_ingest.recordings.writer import PLAIN_COLUMNS
from wristline_ingest.samples import Samples


class Recording:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        import pyarrow.csv
        import pyarrow.parquet

        self._table = (
            pyarrow.parquet.ParquetFile(path).read()
            if path.suffix == ".parquet"
            else pyarrow.csv.read_csv(path)
        )
        first = float(self._table["time"][0].as_py())
        self.start_unix: float | None = first if first > 1e9 else None
        self.progress = 0.0

    def chunks(self) -> Iterator[Samples]:
        yield self.read()

    def read(self) -> Samples:
        table = self._table
        times = table["time"].to_numpy().astype(np.float64)
        values = np.column_stack([table[name].to_numpy() for name in PLAIN_COLUMNS[1:]]).astype(np.float32)
        labels = (
            table["label"].cast("string").fill_null("").to_numpy() if "label" in table.column_names else None
        )
        self.progress = 1.0
        return Samples(times - times[0], values, labels)


def open_recording(path: str | Path, options: ReadOptions | None = None) -> Recording:
    return Recording(Path(path), options or ReadOptions())
