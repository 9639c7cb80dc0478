"""The split for data that does not say who is in it."""

import numpy as np
from numpy.typing import NDArray


def fifth_of_each(labels: NDArray[np.str_], rng: np.random.Generator) -> NDArray[np.bool_]:
    """Marks a random fifth of each label's examples, and at least one."""
    held = np.zeros(len(labels), bool)
    for label in np.unique(labels):
        rows = (labels == label).nonzero()[0]
        held[rng.permutation(rows)[: max(1, round(len(rows) / 5))]] = True
    return held
