"""Arrow columns as NumPy arrays. Arrow's own conversions import pandas, which takes 0.7 s."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Column = Any
Floats = NDArray[np.float64]

# A sketch may print a name before each number, as in `AccelX:0.12`, and brackets around a row.
NAME_BEFORE = r"[^:=]*[A-Za-z][^:=]*[:=]"
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_UNIT_AFTER = r"[muµμn]?s|m?[gG]|m/s\^?[2²]|m?dps|(?:deg|rad|°)/s"
CELL = rf"""^[\s"'\[]*(?:{NAME_BEFORE})?\s*(?P<number>{NUMBER}) ?(?:{_UNIT_AFTER})?[\s"';\]]*$"""


def numbers(column: Column, decimal: str = ".") -> Floats:
    """NaN stands for a cell that holds no number."""
    if not _is_numeric(column):
        column = _parsed(pc.utf8_trim_whitespace(column.cast(pa.string())), decimal)
    column = column.cast(pa.float64(), safe=False)
    if not len(column):
        return np.empty(0)
    validity, data = column.buffers()
    span = slice(column.offset, column.offset + len(column))
    values: Floats = np.frombuffer(data, np.float64, span.stop)[span]
    if column.null_count:
        values = np.where(
            np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[span], values, np.nan
        )
    return values


def categories(column: Column) -> tuple[list[str], NDArray[np.intp]]:
    """The distinct texts without their outer spaces, and each row's place among them."""
    coded = pc.dictionary_encode(pc.utf8_trim_whitespace(column.cast(pa.string())), null_encoding="encode")
    return [text or "" for text in coded.dictionary.to_pylist()], numbers(coded.indices).astype(np.intp)


def texts(column: Column) -> list[str]:
    return [(text or "").strip() for text in column.cast(pa.string()).to_pylist()]


def take(column: Column, rows: NDArray[np.intp]) -> Column:
    return column.take(
        pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(rows.astype(np.int64))])
    )


def _is_numeric(column: Column) -> bool:
    return bool(pa.types.is_floating(column.type) or pa.types.is_integer(column.type))


def _parsed(column: Column, decimal: str) -> Column:
    if decimal == ".":
        try:
            return column.cast(pa.float64())
        except pa.ArrowInvalid:
            pass
    if not pc.all(pc.string_is_ascii(column)).as_py():
        column = pc.replace_substring(pc.utf8_normalize(column, "NFKC"), "−", "-")
    # Only between groups of three digits is the other mark a thousands separator.
    grouping = "[ ',]" if decimal == "." else "[ '.]"
    grouped = pc.match_substring_regex(column, rf"^[-+]?[1-9]\d{{0,2}}({grouping}\d{{3}})+([{decimal}]\d*)?$")
    if pc.any(grouped).as_py():
        column = pc.if_else(grouped, pc.replace_substring_regex(column, grouping, ""), column)
    if decimal == ",":
        column = pc.replace_substring(column, ",", ".")
    return pc.struct_field(pc.extract_regex(column, CELL), "number")
