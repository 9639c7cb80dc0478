"""Scores a model through the gateway's own classifier. Labels are read only after it has answered."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wristline_inference.classifier import Classifier
from wristline_inference.model import Floats, Outputs, Predictor
from wristline_inference.smoothing import Smoothing
from wristline_training.corpus import Clip, Progress, grouped
from wristline_training.errors import TrainingError
from wristline_training.labels import alternatives
from wristline_training.metrics import Confusion, calibration_error

Texts = NDArray[np.object_]

_PAUSE_S = 3600  # between recordings: nothing but the mounting carries over


@dataclass(frozen=True, slots=True)
class Answers:
    """One row for each labelled window."""

    clips: NDArray[np.intp]
    """Index into the clips that were played."""
    people: Texts
    labels: Texts
    answers: Texts
    """Once the wrist's recordings have been through the classifier before, as on any shift but the first."""
    confidence: Floats
    answers_alone: Texts
    """With each recording on a wrist never seen before, as `wristline classify` plays it."""
    confidence_alone: Floats

    def where(self, rows: NDArray[np.bool_]) -> Self:
        return type(self)(*(getattr(self, each.name)[rows] for each in fields(self)))

    def confusion(self, *, alone: bool = False) -> Confusion:
        return Confusion.of(self.labels, self.answers_alone if alone else self.answers)

    def right(self, *, alone: bool = False) -> NDArray[np.bool_]:
        accepted = {label: alternatives(label) for label in set(self.labels)}
        pairs = zip(self.labels, self.answers_alone if alone else self.answers, strict=True)
        return np.array([answer in accepted[label] for label, answer in pairs])

    def summary(self) -> dict[str, Any]:
        confusion = self.confusion()
        names, person = np.unique(self.people.astype(str), return_inverse=True)
        people = {str(name): self.where(person == index).confusion() for index, name in enumerate(names)}
        return {
            **_totals(confusion),
            "macro_f1_alone": self.confusion(alone=True).macro_f1,
            "calibration_error": calibration_error(self.confidence, self.right()),
            "classes": {name: score._asdict() for name, score in confusion.by_class().items()},
            "people": {name: _totals(each) for name, each in people.items()},
            "confusion": {
                label: dict(zip(confusion.answers, row, strict=True))
                for label, row in zip(confusion.labels, confusion.counts.tolist(), strict=True)
            },
        }


def _totals(confusion: Confusion) -> dict[str, float]:
    windows = int(confusion.counts.sum())
    return {"macro_f1": confusion.macro_f1, "accuracy": confusion.accuracy, "windows": windows}


class _Remembering:
    """Runs the network once for the three times that a wrist's windows are played."""

    def __init__(self, model: Predictor, samples: Floats) -> None:
        self.classes, self.calibration = model.classes, model.calibration
        self._outputs = model.predict(samples)

    def predict(self, samples: Floats) -> Outputs:
        return self._outputs


def play(
    model: Predictor,
    clips: Sequence[Clip],
    progress: Progress = lambda _: None,
    smoothing: Smoothing | None = None,
) -> Answers:
    """Play each wrist's recordings in the order of their signals' checksums, which no label can sway."""
    if not any(clip.labels.any() for clip in clips):
        raise TrainingError("No window of 2 s has one label throughout. Label stretches of 3 s or more.")
    numbers = {id(clip): number for number, clip in enumerate(clips)}
    wrists = grouped(sorted(clips, key=lambda clip: clip.digest), lambda entry: entry.wrist)
    parts = []
    for done, own in enumerate(wrists.values(), 1):
        counts = [len(clip.seconds) for clip in own]
        which = np.arange(len(own)).repeat(counts)
        spans = np.array([clip.seconds[-1] + _PAUSE_S for clip in own])
        seconds = np.concatenate([clip.seconds for clip in own]) + (spans.cumsum() - spans)[which]
        samples = np.concatenate([clip.samples for clip in own])
        classifier = Classifier(_Remembering(model, samples), smoothing)
        for wrist in range(len(own) + 1):
            classifier.reset(wrist)
        alone = classifier.classify(which + 1, seconds, samples)
        classifier.classify(which * 0, seconds, samples)
        again = classifier.classify(which * 0, seconds + spans.sum(), samples)

        names, labels = np.array(again.names, object), np.concatenate([clip.labels for clip in own])
        columns = (
            np.repeat([numbers[id(clip)] for clip in own], counts),
            np.full(len(labels), own[0].entry.person, object),
            labels,
            *(names[again.activity], again.confidence, names[alone.activity], alone.confidence),
        )
        parts.append([column[labels != ""] for column in columns])
        progress(done / len(wrists))
    return Answers(*map(np.concatenate, zip(*parts, strict=True)))


def fit_calibration(uncalibrated: Answers) -> tuple[float, float]:
    """Platt's scaling: a logistic regression of being right on the classifier's log-odds."""
    confidence = np.append(uncalibrated.confidence, uncalibrated.confidence_alone).astype(float)
    right = np.append(uncalibrated.right(), uncalibrated.right(alone=True))
    inputs = np.column_stack([np.log(confidence / (1 - confidence + 1e-7)), np.ones(len(right))])
    # A pull towards a cautious map, which decides where a few people made no mistake to learn from.
    prior, pull = np.array([0.7, 0.0]), 20 * np.eye(2)
    weights = np.zeros(2)
    for _ in range(25):
        chance = 1 / (1 + np.exp(-inputs @ weights))
        gradient = inputs.T @ (chance - right) + pull @ (weights - prior)
        weights -= np.linalg.solve((inputs.T * chance * (1 - chance)) @ inputs + pull, gradient)
    return round(max(float(weights[0]), 0.05), 3), round(float(weights[1]), 3)
