"""Steps a minute, from the rhythm of a window that the classifier takes for stepping.

The arm swings once in two steps, and often outweighs the steps themselves. So each candidate cadence is
scored on all its harmonics, in two signals that no mounting changes: the magnitude of acceleration, which
beats with each step, and the acceleration across gravity, which follows the swing.
"""

import numpy as np
from numpy.typing import NDArray

from wristline_inference.activities import ACTIVITIES
from wristline_inference.energy import magnitude_of
from wristline_inference.history import History, Wrists

_LENGTH, _RATE_HZ = 50, 25
_CANDIDATES = np.arange(56, 231, dtype=np.float32)

# Fitted to the stride periods of 8 s stretches of dsads, wisdm2019, selfback and fallalld.
_HARMONICS = np.array([0.5, 1, 1.5, 2, 3])
_MAGNITUDE_WEIGHTS = (0, 8.4, 1.4, 5.8, 6.4)
_SWING_WEIGHTS = (7.6, 4.9, 4.3, 5.0, 4.5)
# The usual cadence, and how firmly it decides between candidates that fit equally well.
_USUAL = {"walk": (110, 15), "run": (160, 15), "upstairs": (130, 5), "downstairs": (130, 5)}


def _waves() -> NDArray[np.float32]:
    """Takes a window to the cosine and sine parts of its tapered spectrum, less its mean."""
    taper = np.sqrt(np.hanning(_LENGTH + 4)[2:-2])
    spectrum = np.fft.rfft((np.eye(_LENGTH) - 1 / _LENGTH) * taper, 2 * _LENGTH)
    return np.hstack([spectrum.real, spectrum.imag]).astype(np.float32)


def _comb(weights: tuple[float, ...]) -> NDArray[np.float32]:
    """Takes a power spectrum to each candidate's score.

    Through the autocorrelation, the spectrum's 51 bins give the exact power at any frequency between them.
    """
    lags = np.arange(1 - _LENGTH, _LENGTH)
    autocorrelation = np.fft.irfft(np.eye(_LENGTH + 1))[:, lags]
    turns = np.multiply.outer(np.outer(lags / _RATE_HZ, _CANDIDATES / 60), _HARMONICS)
    comb: NDArray[np.float32] = (2 * autocorrelation @ (np.cos(2 * np.pi * turns) @ weights)).astype(
        np.float32
    )
    return comb


_WAVES = _waves()
_COMBS = np.vstack([_comb(_MAGNITUDE_WEIGHTS), _comb(_SWING_WEIGHTS)])
_USUAL_CADENCE, _FIRMNESS = np.array([_USUAL.get(name, (1, 0)) for name in ACTIVITIES], np.float32).T
_PRIORS = -_FIRMNESS[:, None] * np.log(_CANDIDATES / _USUAL_CADENCE[:, None]) ** 2
_STEPS = np.append(_FIRMNESS > 0, False)  # the last stands for a user's own classes
# Sums the cosine and sine powers of the magnitude, then those of the swing's three axes.
_SIGNALS = np.repeat(np.eye(2, dtype=np.float32), [2, 6], axis=1)
_PEAK = np.float32(0.6)  # a bonus, since beside a strong swing the true cadence may be only a shoulder
_TINY = np.float32(1e-9)


class SteadyCadence:
    """The median of a wrist's last three cadences, since a single window is now and then an octave off."""

    def __init__(self) -> None:
        self._recent = History(3, 2)  # the cadence, then the second

    def reset(self, wrist: int) -> None:
        self._recent.reset(wrist)

    def follow(
        self, wrists: Wrists, seconds: NDArray[np.int64], steps: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """Until three seconds in a row have steps, each keeps its own."""
        recent = self._recent.extend(wrists, np.array((steps, seconds), np.float64).T)
        ordered = np.sort(recent[:, :, 0])
        unbroken = (ordered[:, 0] > 0) & (recent[:, 0, 1] == seconds - 2)
        return np.where(unbroken, ordered[:, 1], steps).astype(np.float32)


def cadence(samples: NDArray[np.float32], activity: NDArray[np.intp]) -> NDArray[np.float32]:
    """0 where `activity` is not a stepping one."""
    steps = np.zeros(len(samples), np.float32)
    rows = _STEPS.take(activity, mode="clip").nonzero()[0]
    if len(rows):
        scores = _scores(samples[rows])
        # Peaks are preferred, or the usual cadence would pull slow and fast walkers towards it.
        scores[:, 1:-1] += _PEAK * (scores[:, 1:-1] >= np.maximum(scores[:, :-2], scores[:, 2:]))
        steps[rows] = _CANDIDATES[(scores + _PRIORS[activity[rows]]).argmax(axis=1)]
    return steps


def _scores(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    # Every product is one small matrix for each window, so that a result cannot depend on the batch.
    signals = np.empty((len(samples), 4, _LENGTH), np.float32)
    signals[:, 0] = magnitude_of(samples)
    swing = signals[:, 1:]
    swing[:] = samples[:, :, :3].swapaxes(1, 2)
    down = swing.sum(axis=2, keepdims=True)
    across = down.swapaxes(1, 2)
    swing -= (down / (across @ down + _TINY)) @ across @ swing
    power = _SIGNALS @ np.square(signals @ _WAVES).reshape(len(samples), 8, -1)
    power /= power.sum(axis=2, keepdims=True) + _TINY
    scores: NDArray[np.float32] = (power.reshape(len(samples), 1, -1) @ _COMBS)[:, 0]
    return scores
