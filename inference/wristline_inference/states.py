"""What the classifier says of a batch of windows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class States:
    """One row a window, in the order of the windows."""

    names: tuple[str, ...]
    """`ACTIVITIES`, followed by the model's own classes if it has any."""
    activity: NDArray[np.intp]
    """Index into `names`."""
    confidence: NDArray[np.float32]
    energy_level: NDArray[np.uint8]
    """1 to 4, or 0 when not worn."""
    met: NDArray[np.float32]
    """At most 25, and 0 when not worn."""
    cadence: NDArray[np.float32]
    """Steps a minute, at most 255, and 0 when not stepping. A window stands for `cadence / 60` steps."""
    hanging: NDArray[np.float32]
    """(n, 3): the unit acceleration that the sensor reads with the arm hanging; 0 until it is learnt."""
