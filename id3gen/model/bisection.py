"""Finding many thresholds at once by bisection, where inverting a formula would round."""

from collections.abc import Callable

import numpy as np


def last_passing(
    low: np.ndarray, high: np.ndarray, passes: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """For each search, the greatest integer from `low` to `high` that passes, or else `low`.

    `passes(searches, integers)` tests one integer for each of those searches, and is never asked
    about `low`. In one search, all that pass must lie below all that fail.
    """
    low, high = low.astype(np.int64), high.astype(np.int64)
    while len(searches := np.flatnonzero(low < high)):
        middle = (low[searches] + high[searches] + 1) // 2
        passed = passes(searches, middle)
        low[searches[passed]] = middle[passed]
        high[searches[~passed]] = middle[~passed] - 1
    return low
