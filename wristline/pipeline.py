"""The one path from samples to states, for the gateway, `classify` and the Python API alike."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wristline_inference.classifier import Classifier
from wristline_inference.detail import DetailModel
from wristline_inference.minutes import rounded
from wristline_inference.model import ActivityModel
from wristline_inference.states import States
from wristline_ingest.samples import RATE_HZ, Samples
from wristline_ingest.windows import Windower, Windows

Row = tuple[str, float, int | None, float, int]
"""activity, confidence, energy_level, met, cadence."""


@dataclass(frozen=True, slots=True)
class Models:
    activity: ActivityModel
    detail: DetailModel | None = None

    @classmethod
    def load(cls, model: str | Path | None, detail: bool, detail_model: str | Path | None = None) -> "Models":
        """None stands for the shipped model. Naming a detail model turns detail on."""
        return cls(
            ActivityModel.load(Path(model) if model else None),
            DetailModel.load(Path(detail_model) if detail_model else None)
            if detail or detail_model
            else None,
        )

    @property
    def history_s(self) -> int:
        return self.detail.window_s if self.detail else 0


@dataclass(frozen=True, slots=True)
class Batch:
    """One row a window, grouped by wrist and rising in time."""

    wrists: NDArray[np.intp]
    seconds: NDArray[np.int64]
    states: States
    details: dict[int, tuple[str, float]]
    """Label and confidence, for the rows on which the detail model ran."""

    def rows(self) -> Iterator[Row]:
        """The states as users see them."""
        states = self.states
        met_tenths, cadence = rounded(states)
        return zip(
            [states.names[activity] for activity in states.activity.tolist()],
            [round(100 * confidence) / 100 for confidence in states.confidence.tolist()],
            [level or None for level in states.energy_level.tolist()],
            [tenths / 10 for tenths in met_tenths.tolist()],
            map(int, cadence.tolist()),
            strict=True,
        )


class Pipeline:
    def __init__(self, models: Models) -> None:
        self.models = models
        self.classifier = Classifier(models.activity)
        self._windower = Windower(history_s=models.history_s)

    def open(self, origin_s: float = 0.0) -> int:
        """A new wrist, whose windows end on whole seconds after `origin_s`."""
        wrist = self._windower.open(origin_s)
        self.classifier.reset(wrist)
        return wrist

    def restart(self, wrist: int) -> None:
        """For a wrist whose clock was set back. Its mounting is kept."""
        mounting = self.classifier.mounting(wrist)
        self._windower.restart(wrist)
        self.classifier.reset(wrist)
        if mounting:
            self.classifier.restore(wrist, mounting)

    def close(self, wrist: int) -> None:
        self._windower.close(wrist)

    def change_models(self, models: Models, wrists: list[int]) -> None:
        """The rings and mountings carry over, so no second is lost."""
        previous, self.classifier = self.classifier, Classifier(models.activity)
        self.models = models
        self._windower.keep_history(models.history_s)
        for wrist in wrists:
            self.classifier.reset(wrist)
            if mounting := previous.mounting(wrist):
                self.classifier.restore(wrist, mounting)

    def push(self, wrist: int, samples: Samples) -> None:
        self._windower.push(wrist, samples)

    def take(self) -> Iterator[Batch]:
        for windows in self._windower.take():
            states = self.classifier.classify(windows.wrists, windows.seconds, windows.samples)
            yield Batch(windows.wrists, windows.seconds, states, self._details(windows, states))

    def _details(self, windows: Windows, states: States) -> dict[int, tuple[str, float]]:
        detail = self.models.detail
        if detail is None:
            return {}
        due = (windows.seconds % detail.hop_s == 0) & (windows.unbroken_s >= detail.window_s)
        rows = (due & (states.energy_level > 0)).nonzero()[0]
        if not len(rows):
            return {}
        samples = windows.history[rows, -detail.window_s * RATE_HZ :]
        labels, confidences = detail.classify(samples, states.hanging[rows])
        results = zip(rows.tolist(), labels, confidences.tolist(), strict=True)
        return {row: (label, round(confidence, 2)) for row, label, confidence in results}
