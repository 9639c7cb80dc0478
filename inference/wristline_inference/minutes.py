"""A minute as 60 packed seconds: its totals, and the merge that makes duplicates harmless.

A second is one integer with the MET in its top bits, and 0 means no data. Where two records disagree
about a second the larger integer wins, so the wearer gets the higher estimate, and merging gives the
same result in any order and any number of times.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wristline_inference.activities import ACTIVITIES, LETTERS
from wristline_inference.states import States

Packed = NDArray[np.uint32]
Integers = NDArray[np.integer]
CODES = tuple(LETTERS)
"""A second's `code` is an index into these names; 0 is `no_data`."""

_OTHER = CODES.index("other")
_OWN_MASK = np.uint32(0xFF)


class Fields(NamedTuple):
    met_tenths: Integers
    code: Integers
    level: Integers
    cadence: Integers
    own: Integers
    """0, or 1 + an index into the own classes of a user's model. Such a second has the code of `other`."""


def pack(
    met_tenths: ArrayLike, code: ArrayLike, level: ArrayLike, cadence: ArrayLike, own: ArrayLike
) -> Packed:
    fields = np.array([met_tenths, code, level, cadence, own], np.uint32)
    packed: Packed = fields[0] << 24 | fields[1] << 20 | fields[2] << 16 | fields[3] << 8 | fields[4]
    return packed


def unpack(seconds: Packed) -> Fields:
    return Fields(
        seconds >> 24, seconds >> 20 & 0xF, seconds >> 16 & 0xF, seconds >> 8 & 0xFF, seconds & 0xFF
    )


def rounded(states: States) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """MET in tenths and whole cadence: states and minutes carry the same figures."""
    return np.rint(states.met * 10), np.rint(states.cadence)


def pack_states(states: States) -> Packed:
    met_tenths, cadence = rounded(states)
    own = np.maximum(states.activity - (len(ACTIVITIES) - 1), 0)
    return pack(met_tenths, np.where(own, _OTHER, states.activity + 1), states.energy_level, cadence, own)


@dataclass(frozen=True, slots=True)
class Totals:
    """Of minutes of shape (..., 60), a figure or a row of figures for each."""

    seconds: NDArray[np.int64]
    """(..., 9), in the order of CODES."""
    level_seconds: NDArray[np.int64]
    """(..., 4)."""
    steps: NDArray[np.int64]
    met_minutes: NDArray[np.float64]


def totals(minutes: Packed) -> Totals:
    fields = unpack(minutes)
    return Totals(
        seconds=(fields.code[..., None, :] == np.arange(len(CODES))[:, None]).sum(axis=-1),
        level_seconds=(fields.level[..., None, :] == np.arange(1, 5)[:, None]).sum(axis=-1),
        steps=(fields.cadence.sum(axis=-1, dtype=np.int64) + 30) // 60,
        met_minutes=np.round(fields.met_tenths.sum(axis=-1) / 600, 3),
    )


@dataclass(frozen=True, slots=True)
class Seconds:
    """One wearer's minute."""

    packed: Packed
    own_classes: tuple[str, ...] = ()

    def merge(self, other: "Seconds") -> "Seconds":
        names = tuple(sorted({*self.own_classes, *other.own_classes}))
        return Seconds(np.maximum(self._renumbered(names), other._renumbered(names)), names)

    def _renumbered(self, names: tuple[str, ...]) -> Packed:
        if names == self.own_classes:
            return self.packed
        numbers = np.array([0, *(names.index(name) + 1 for name in self.own_classes)], np.uint32)
        renumbered: Packed = self.packed & ~_OWN_MASK | numbers[self.packed & _OWN_MASK]
        return renumbered
