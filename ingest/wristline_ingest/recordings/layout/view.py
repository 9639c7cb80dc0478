"""One sensor's rows of a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from wristline_ingest.recordings.layout.names import Name
from wristline_ingest.recordings.tables.cells import Column, Floats, categories, numbers, take
from wristline_ingest.recordings.tables.table import HEAD_ROWS, Batch, Table


@dataclass(eq=False)
class View:
    table: Table
    names: list[Name]
    """What each column holds."""
    where: tuple[tuple[int, str], ...] = ()
    """The columns that tell this sensor's rows from others', each with its text there."""

    @cached_property
    def head(self) -> list[Column]:
        """The first rows of every column."""
        if not self.where:
            return self.table.head
        found: list[Batch] = []
        for batch in self.batches((), range(self.table.width)):
            found.append(batch)
            if sum(len(batch[0]) for batch in found) >= HEAD_ROWS:
                break
        return [pa.concat_arrays([b[index] for b in found])[:HEAD_ROWS] for index in range(self.table.width)]

    def first_numbers(self, columns: Sequence[int]) -> Floats:
        return np.column_stack([numbers(self.head[index], self.table.decimal) for index in columns])

    def title(self, column: int) -> str:
        header = self.table.header or []
        return header[column] if column < len(header) and header[column] else f"column {column + 1}"

    def batches(
        self, numeric: Sequence[int], other: Sequence[int], blank_lines: bool = False
    ) -> Iterator[Batch]:
        for batch in self.table.batches(
            numeric, [*other, *(column for column, _ in self.where)], blank_lines
        ):
            for column, wanted in self.where:
                texts, codes = categories(batch[column])
                rows = np.flatnonzero(codes == (texts.index(wanted) if wanted in texts else -1))
                batch = {index: take(cells, rows) for index, cells in batch.items()}
            yield batch
