"""The second baseline: a random forest on the usual features of a window."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from wristline_inference.model import LEVELS, TILTS, Floats, Outputs
from wristline_training.examples import Examples


def usual_features(samples: Floats) -> Floats:
    """For each axis and both magnitudes: moments, quantiles and spectrum; and the axes' correlations."""
    sizes = np.linalg.norm(samples.reshape(len(samples), -1, 2, 3), axis=3)
    signals = np.concatenate((samples, sizes), axis=2).transpose(0, 2, 1).copy()
    mean, spread = signals.mean(axis=2, keepdims=True), signals.std(axis=2, keepdims=True)
    standard = (signals - mean) / (spread + 1e-6)
    power = np.abs(np.fft.rfft(standard))[..., 1:] ** 2
    power /= power.sum(axis=2, keepdims=True) + 1e-9
    squares = standard * standard
    each = [
        mean,
        spread,
        np.sort(signals)[..., [0, 12, 25, 37, 49]],
        (squares * standard).mean(axis=2),
        (squares * squares).mean(axis=2),
        np.abs(np.diff(signals)).mean(axis=2),
        (np.diff(standard > 0)).mean(axis=2),
        power.argmax(axis=2),
        (power * np.log(power + 1e-9)).sum(axis=2),
        np.add.reduceat(power, [0, 2, 4, 6, 10, 16], axis=2),
        (standard[:, [0, 0, 1, 3, 3, 4]] * standard[:, [1, 2, 2, 4, 5, 5]]).mean(axis=2),
    ]
    return np.hstack([part.reshape(len(samples), -1) for part in each], dtype=np.float32)


class Forest:
    calibration = (1.0, 0.0)

    def __init__(self, examples: Examples, classes: tuple[str, ...]) -> None:
        self.classes = classes
        batch = examples.plain()
        # A forest needs one class a window, so a label with alternatives is shared out among them.
        rows, targets = batch.allowed.nonzero()
        weights = 1 / batch.allowed.sum(axis=1)[rows]
        weights /= np.bincount(targets, weights)[targets]
        forest = RandomForestClassifier(100, min_samples_leaf=3, max_samples=len(rows) // 4, random_state=0)
        self._forest = forest.fit(usual_features(batch.samples)[rows], targets, weights)

    def predict(self, samples: Floats) -> Outputs:
        count = len(samples)
        logits = np.log(self._forest.predict_proba(usual_features(samples)) + 0.005).astype(np.float32)
        rest = [(count, LEVELS), (count, TILTS, len(self.classes)), (count, 1)]
        return Outputs(logits, *(np.zeros(shape, np.float32) for shape in rest))
