"""The last few rows of each wrist: what lets a causal filter run on a whole batch at once."""

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.float64]
Wrists = NDArray[np.intp]


class History:
    def __init__(self, length: int, width: int) -> None:
        self.rows = np.zeros((0, length, width))
        """(wrists, length, width), oldest first; zeros where there has been nothing yet."""

    def reset(self, wrist: int) -> None:
        self.rows = with_room(self.rows, wrist)
        self.rows[wrist] = 0

    def extend(self, wrists: Wrists, rows: Rows) -> Rows:
        """Append `rows`, grouped by wrist. Returns (n, length, width): the history that ends in each."""
        changes = wrists[1:] != wrists[:-1]
        if changes.all():  # the gateway's usual second: one row a wrist
            recent = np.concatenate((self.rows[wrists, 1:], rows[:, None]), axis=1)
            self.rows[wrists] = recent
            return recent
        _, length, width = self.rows.shape
        first, last = np.append(True, changes), np.append(changes, True)
        # One tape: each wrist's stored rows, then its new ones.
        places = np.arange(len(rows)) + first.cumsum() * length
        tape = np.empty((places[-1] + 1, width))
        tape[places] = rows
        tape[places[first, None] + np.arange(-length, 0)] = self.rows[wrists[first]]
        recent = tape.take(places[:, None] + np.arange(1 - length, 1), axis=0)
        self.rows[wrists[last]] = recent[last]
        return np.asarray(recent)


def with_room(rows: Rows, wrist: int) -> Rows:
    """`rows`, or a copy of twice the size where that is needed to index `wrist`."""
    if wrist < len(rows):
        return rows
    return np.concatenate((rows, np.zeros((wrist + 1, *rows.shape[1:]))))
