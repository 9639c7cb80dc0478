"""Activity and energy level from wrist sensors.

import wristline

states = wristline.classify("shift.csv")
stream = wristline.Stream(rate=50)
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wristline.api import State, Stream, classify

__all__ = ["State", "Stream", "classify"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `wristline --help` does not wait for NumPy.
    if name not in __all__:
        raise AttributeError(f"module 'wristline' has no attribute {name!r}")
    from wristline import api

    return getattr(api, name)
