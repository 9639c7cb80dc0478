"""Scores of answers against labels, which may be partial."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wristline_inference.activities import ACTIVITIES, STAIRS
from wristline_training.labels import allowed_classes, alternatives


class ClassScore(NamedTuple):
    precision: float
    recall: float
    f1: float
    windows: int


@dataclass(frozen=True, slots=True)
class Confusion:
    labels: tuple[str, ...]
    answers: tuple[str, ...]
    counts: NDArray[np.int64]
    """(labels, answers)."""

    @classmethod
    def of(cls, labels: Iterable[str], answers: Iterable[str]) -> Self:
        pairs = Counter(zip(labels, answers, strict=True))
        rows = in_order(label for label, _ in pairs)
        columns = in_order(
            [*(answer for _, answer in pairs), *(n for row in rows for n in alternatives(row))]
        )
        return cls(rows, columns, np.array([[pairs[row, column] for column in columns] for row in rows]))

    @property
    def accuracy(self) -> float:
        return float(self.counts[allowed_classes(self.labels, self.answers)].sum() / self.counts.sum())

    @property
    def macro_f1(self) -> float:
        """Over the classes that the labels name; NaN if every label has alternatives."""
        scores = [score.f1 for score in self.by_class().values()]
        return sum(scores) / len(scores) if scores else float("nan")

    def by_class(self) -> dict[str, ClassScore]:
        """`stairs` is a class that either direction hits. Alternatives can be false alarms, never hits."""
        allowed = allowed_classes(self.labels, self.answers)
        scores = {}
        for row, label in enumerate(self.labels):
            if "|" not in label:
                hits, windows = int(self.counts[row, allowed[row]].sum()), int(self.counts[row].sum())
                strangers = ~allowed[:, allowed[row]].any(axis=1)
                said = hits + int(self.counts[strangers][:, allowed[row]].sum())
                scores[label] = ClassScore(
                    hits / max(said, 1), hits / windows, 2 * hits / (said + windows), windows
                )
        return scores


def in_order(names: Iterable[str]) -> tuple[str, ...]:
    """Each name once: the usual activities in their usual order, then the rest by alphabet."""
    usual = list(ACTIVITIES)
    usual.insert(usual.index(STAIRS[-1]) + 1, "stairs")
    given = set(names)
    return (*(name for name in usual if name in given), *sorted(given.difference(usual)))


def calibration_error(confidence: NDArray[np.float32], right: NDArray[np.bool_], bins: int = 10) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy, in bins of equal width."""
    gaps = np.bincount(np.minimum(confidence * bins, bins - 1).astype(int), confidence - right)
    return float(np.abs(gaps).sum() / len(right))
