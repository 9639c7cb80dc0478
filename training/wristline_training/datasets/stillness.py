"""Takes a stepping label off the parts of a trial in which the wearer stands still.

The rule looks only at the signal, so that no model has a say in the labels it is scored on.
"""

from dataclasses import replace

import numpy as np

from wristline_inference.activities import STEPPING
from wristline_ingest.samples import Samples

SPAN_S = 1.0
STILL_MS2 = 0.3
STILL_SHARE = 0.25


def without_standing(samples: Samples) -> Samples:
    """Still is where the magnitude of acceleration, over the surrounding second, has a standard deviation
    under `STILL_MS2`, or under `STILL_SHARE` of the trial's 75th percentile."""
    if samples.labels is None or samples.labels[0] not in (*STEPPING, "stairs"):
        return samples
    magnitude = np.linalg.norm(samples.values[:, :3].astype(np.float64), axis=1)
    first, end = np.searchsorted(samples.times, [samples.times - SPAN_S / 2, samples.times + SPAN_S / 2])
    sums = np.pad(np.cumsum([magnitude, magnitude**2], axis=1), ((0, 0), (1, 0)))
    mean, mean_square = (sums[:, end] - sums[:, first]) / (end - first)
    deviation = np.sqrt(np.maximum(mean_square - mean**2, 0))
    still = deviation < max(STILL_MS2, STILL_SHARE * float(np.percentile(deviation, 75)))
    return replace(samples, labels=np.where(still, "", samples.labels))
