"""HHAR's still experiment: watches lying on a table. Each watch stands for a subject."""

from collections.abc import Iterator

from wristline_training.datasets.takes import SourceFile, Take, labelled, read_numbers


def read(files: list[SourceFile]) -> Iterator[Take]:
    for file in files:
        table = read_numbers(file.path, ["Creation_Time", "x", "y", "z"])
        yield Take(f"table_{file.fields['side']}", labelled(table[:, 0] / 1e9, table[:, 1:], "not_worn"))
