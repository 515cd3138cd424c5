"""Where to cut within the gap between two training readings: `low <= cut < high`."""

from collections.abc import Callable

import numpy as np

CutRule = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]  # low, high, is a float
LARGEST = float(np.finfo(np.float32).max)


def at_low(low: np.ndarray, high: np.ndarray, is_float: np.ndarray) -> np.ndarray:
    return low


def near_middle(low: np.ndarray, high: np.ndarray, is_float: np.ndarray) -> np.ndarray:
    """The middle for whole numbers. For floats, the shortest mantissa in the gap's middle half."""
    bottom, top = np.clip(low, -LARGEST, LARGEST), np.clip(high, -LARGEST, LARGEST)
    middle, quarter = (bottom + top) / 2, (top - bottom) / 4
    cuts = np.where(is_float, _shortest(middle - quarter, middle + quarter), np.floor(middle))
    return _within(cuts, low, high)


def at_random(rng: np.random.Generator) -> CutRule:
    """Anywhere in the gap, which is what makes extra trees smooth."""

    def rule(low: np.ndarray, high: np.ndarray, is_float: np.ndarray) -> np.ndarray:
        bottom, top = np.clip(low, -LARGEST, LARGEST), np.clip(high, -LARGEST, LARGEST)
        point, reach = bottom + (top - bottom) * rng.random(len(low)), (top - bottom) / 16
        nearby = _shortest(np.maximum(point - reach, bottom), np.minimum(point + reach, top))
        return _within(np.where(is_float, nearby, np.floor(point)), low, high)

    return rule


def _shortest(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The float32 from `low` to `high` whose mantissa ends in the most zeros."""
    ends = [np.abs(end).astype(np.float32).view(np.int32) for end in (low, high)]
    least, greatest = np.minimum(*ends), np.maximum(*ends)
    differing = np.maximum(np.frexp((least - 1) ^ greatest)[1] - 1, 0)
    size = (greatest >> differing << differing).view(np.float32)
    return np.where(low > 0, size, np.where(high < 0, -size, 0))


def _within(cuts: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.where((low <= cuts) & (cuts < high), cuts, low)
