"""Scores a detail model's file on every hop of labelled bouts, as the gateway would run it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wristline_inference.detail import UNKNOWN, DetailModel
from wristline_inference.model import RATE_HZ
from wristline_training.errors import TrainingError
from wristline_training.histogram.bouts import person_digests
from wristline_training.histogram.draws import Bout
from wristline_training.metrics import Confusion
from wristline_training.tables import table

CONDITIONS = {
    "macro_f1": "macro-F1",
    "macro_f1_unmounted": "macro-F1, hanging direction not yet known",
    "macro_f1_no_gyroscope": "macro-F1, no gyroscope",
    "precision": "share of named windows that are right",
    "windows": "windows",
}


def score(model: DetailModel, bouts: Sequence[Bout]) -> dict[str, Any]:
    """An activity is rightly `unknown` unless it has the name of a class, or taught one."""
    said = model.file.metadata
    classes = {**{name: name for name in said.classes}, **said.activities}
    activities, answers = _answers(model, bouts)
    if not activities:
        raise TrainingError(f"No recording has {model.window_s} s of one label without a break.")
    labels = [classes.get(activity, UNKNOWN) for activity in activities]
    confusion, by_activity = Confusion.of(labels, answers), Confusion.of(activities, answers)
    named = [label == answer for label, answer in zip(labels, answers, strict=True) if answer != UNKNOWN]
    return {
        "macro_f1": confusion.macro_f1,
        "macro_f1_unmounted": Confusion.of(labels, _answers(model, bouts, mounted=False)[1]).macro_f1,
        "macro_f1_no_gyroscope": Confusion.of(labels, _answers(model, bouts, gyroscope=False)[1]).macro_f1,
        "precision": sum(named) / len(named) if named else float("nan"),
        "windows": len(labels),
        "classes": {name: each._asdict() for name, each in confusion.by_class().items()},
        "answers": {
            activity: {answer: n for answer, n in zip(by_activity.answers, row, strict=True) if n}
            for activity, row in zip(by_activity.labels, by_activity.counts.tolist(), strict=True)
        },
        "trained_on": sorted(who for who, digest in person_digests(bouts).items() if digest in said.people),
    }


def scores_text(summary: dict[str, Any]) -> str:
    classes = [(name, *row.values()) for name, row in summary["classes"].items()]
    activities = [(name, sum(row.values()), _shares(row)) for name, row in summary["answers"].items()]
    return "\n\n".join(
        [
            table(("measure", "value"), [(text, summary[key]) for key, text in CONDITIONS.items()]),
            table(("class", "precision", "recall", "F1", "windows"), classes),
            table(("recorded activity", "windows", "answers"), activities),
        ]
    )


def _shares(counts: dict[str, int]) -> str:
    commonest = sorted(counts, key=lambda answer: -counts[answer])[:3]
    return ", ".join(f"{answer} {counts[answer] / sum(counts.values()):.0%}" for answer in commonest)


def _answers(
    model: DetailModel, bouts: Sequence[Bout], *, mounted: bool = True, gyroscope: bool = True
) -> tuple[list[str], list[str]]:
    """Each window's recorded activity, and the model's answer."""
    width, activities, answers = model.window_s * RATE_HZ, [], []
    for bout in bouts:
        if len(bout.values) >= width:
            values = bout.values * np.repeat(np.array([1, gyroscope], np.float32), 3)
            windows = sliding_window_view(values, (width, 6))[:: model.hop_s * RATE_HZ, 0]
            answers += model.classify(windows, np.tile(bout.hanging * mounted, (len(windows), 1)))[0]
            activities += [bout.label] * len(windows)
    return activities, answers
