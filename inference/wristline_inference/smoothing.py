"""A causal filter over each wrist's last few windows: a hidden Markov model with a finite memory."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wristline_inference.activities import STAIRS, STEPPING
from wristline_inference.history import History, Rows, Wrists


@dataclass(frozen=True, slots=True)
class Smoothing:
    memory: int = 10
    change: float = 0.012
    """The chance, each second, of changing to a given other activity."""
    sudden_stairs: float = 0.002
    """The same of taking stairs without having walked to them."""
    setting_off: float = 0.024
    """The same of starting to walk, which is how most stays and jobs end."""
    power: float = 0.6
    """Neighbouring windows overlap and err together, so each counts as less than one observation."""

    def chance(self, before: str, after: str) -> float:
        if before == after:
            return 1.0
        if after in STAIRS and before != "walk":
            return self.sudden_stairs
        if after == "walk" and before not in STEPPING:
            return self.setting_off
        return self.change


class Smoother:
    def __init__(self, classes: tuple[str, ...], settings: Smoothing) -> None:
        self._power = settings.power
        self._lags = np.arange(settings.memory)[::-1]
        self._recent = History(settings.memory, len(classes) + 1)  # the likelihoods, then the second
        self._transition = np.array([[settings.chance(old, new) for new in classes] for old in classes])
        # Rows of equal sum, or the filter would drift towards some classes with no evidence.
        self._transition += np.diag(self._transition.sum(1).max() - self._transition.sum(1))

    def reset(self, wrist: int) -> None:
        self._recent.reset(wrist)
        self._recent.rows[wrist, :, -1] = np.nan

    def smooth(self, wrists: Wrists, seconds: NDArray[np.int64], logits: Rows) -> Rows:
        """(n, classes) probabilities, given each window and the unbroken run of windows before it."""
        likelihood = np.exp(self._power * (logits - logits.max(axis=1, keepdims=True)))
        recent = self._recent.extend(wrists, np.concatenate((likelihood, seconds[:, None]), axis=1))
        recent[recent[:, :, -1] + self._lags != seconds[:, None]] = 1
        oldest, *later = recent[:, :, :-1].transpose(1, 0, 2)
        belief: Rows = oldest
        for evidence in later:
            belief = belief.dot(self._transition)
            belief *= evidence
        belief /= belief.sum(axis=1, keepdims=True)
        return belief
