"""How long to wait before trying again."""

import random


def backoff_s(failures: int, longest_s: float) -> float:
    """Doubles from a quarter of a second. Jitter keeps links that failed together from retrying together."""
    return min(longest_s, 0.25 * 2.0 ** min(failures, 16)) * random.uniform(0.7, 1.0)
