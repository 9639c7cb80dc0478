"""Scores as Markdown tables, which read well in a terminal too."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

Cell = str | int | float


def table(heading: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
    lines = [list(heading), *([_text(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def scores_text(summary: dict[str, Any]) -> str:
    """Of `Answers.summary()`."""
    totals = [
        ("macro-F1", summary["macro_f1"]),
        ("macro-F1, each recording on its own", summary["macro_f1_alone"]),
        ("accuracy", summary["accuracy"]),
        ("expected calibration error", summary["calibration_error"]),
        ("windows", summary["windows"]),
    ]
    classes, people = (
        [(name, *row.values()) for name, row in summary[key].items()] for key in ("classes", "people")
    )
    return "\n\n".join(
        [
            table(("measure", "value"), totals),
            table(("class", "precision", "recall", "F1", "windows"), classes),
            table(("person", "macro-F1", "accuracy", "windows"), people),
        ]
    )


def _text(cell: Cell) -> str:
    if isinstance(cell, str):
        return "".join(char if char.isprintable() else "?" for char in cell).replace("|", r"\|")
    return f"{cell:,}" if isinstance(cell, int) else "" if math.isnan(cell) else f"{cell:.3f}"
