"""Windows in, states out: the network, then each wrist's mounting and smoothing, then steps and energy."""

import numpy as np
from numpy.typing import NDArray

from wristline_inference.activities import ACTIVITIES
from wristline_inference.cadence import SteadyCadence, cadence
from wristline_inference.energy import energy
from wristline_inference.history import Wrists
from wristline_inference.model import Floats, Predictor
from wristline_inference.mounting import Mounting, gravity_of, tilt_weights
from wristline_inference.smoothing import Smoother, Smoothing
from wristline_inference.states import States
from wristline_inference.wear import WearDetector

_NOT_WORN = ACTIVITIES.index("not_worn")
_NOT_WORN_CONFIDENCE = 0.99  # a rule, not a probability
_HANGS_LOGIT = 1.0


class Classifier:
    """Holds what is remembered of each wrist. The same windows give the same states in any batches."""

    def __init__(self, model: Predictor, smoothing: Smoothing | None = None) -> None:
        self.model = model
        self.names = (*ACTIVITIES, *(name for name in model.classes if name not in ACTIVITIES))
        self._index = np.array([self.names.index(name) for name in model.classes])
        self._mounting = Mounting()
        self._smoother = Smoother(model.classes, smoothing or Smoothing())
        self._wear = WearDetector()
        self._cadence = SteadyCadence()

    def reset(self, wrist: int) -> None:
        """Call before a wrist number is used, and when it passes to another sensor."""
        self._mounting.reset(wrist)
        self._smoother.reset(wrist)
        self._wear.reset(wrist)
        self._cadence.reset(wrist)

    def mounting(self, wrist: int) -> list[float] | None:
        return self._mounting.saved(wrist)

    def restore(self, wrist: int, mounting: list[float]) -> None:
        self._mounting.restore(wrist, mounting)

    def classify(self, wrists: Wrists, seconds: NDArray[np.int64], samples: Floats) -> States:
        """One or more windows, grouped by wrist and rising in time."""
        outputs = self.model.predict(samples)
        gravity = gravity_of(samples)
        hanging = self._mounting.follow(wrists, gravity, outputs.hangs[:, 0] > _HANGS_LOGIT)
        logits = outputs.activity + (tilt_weights(gravity, hanging)[:, None] @ outputs.by_tilt)[:, 0]
        belief = self._smoother.smooth(wrists, seconds, logits)

        activity = self._index[belief.argmax(axis=1)]
        slope, offset = self.model.calibration
        odds_against = 1 / belief.max(axis=1) - (1 - 1e-6)
        confidence = (1 / (1 + np.exp(-offset) * odds_against**slope)).astype(np.float32)
        not_worn = self._wear.not_worn(wrists, seconds, samples)
        activity[not_worn], confidence[not_worn] = _NOT_WORN, _NOT_WORN_CONFIDENCE

        steps = self._cadence.follow(wrists, seconds, cadence(samples, activity))
        level, met = energy(samples, activity, steps)
        return States(self.names, activity, confidence, level, met, steps, hanging.astype(np.float32))
