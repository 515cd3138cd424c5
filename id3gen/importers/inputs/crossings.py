"""Finding the readings at which the source's preprocessing crosses a limit.

Bisection finds them in the source's own arithmetic, where inverting a step would round. It needs a
monotonic function, so a feature's readings are first cut into pieces in which each step is one.
"""

from collections.abc import Callable
from itertools import zip_longest

import numpy as np

from id3gen.common import limits
from id3gen.importers.inputs.transform import InputTransform
from id3gen.model.bisection import last_passing
from id3gen.model.float_keys import total_order_keys, total_order_values

MAX_SLOTS = 30_000_000
# Rounding a 32-bit integer to float32 moves it by at most this many steps.
MAX_ROUNDING_STEPS = 256

Evaluate = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from numbers of outputs, and readings


def repeat_with_index(items: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each item repeated `sizes` times, and the index of each repetition."""
    limits.check_limit(int(sizes.sum()), MAX_SLOTS, "branches", "Use fewer categories or trees.")
    item = np.repeat(items, sizes)
    return item, np.arange(len(item)) - np.repeat(np.cumsum(sizes) - sizes, sizes)


def paired(feature: np.ndarray, readings: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each index into `feature`, with each of that feature's `readings`."""
    sizes = np.array([len(part) for part in readings])
    index, position = repeat_with_index(np.arange(len(feature)), sizes[feature])
    return index, np.concatenate(readings)[(np.cumsum(sizes) - sizes)[feature[index]] + position]


class Crossings:
    def __init__(self, inputs: InputTransform) -> None:
        self._inputs, features = inputs, inputs.schema.features
        self._is_float = np.array([feature.is_float for feature in features])
        self._least = np.array([feature.bounds[0] for feature in features], np.float64)
        # By feature, the last reading of each piece.
        self._piece_ends = [np.array([feature.bounds[1]], np.float64) for feature in features]
        by_feature: list[list[int]] = [[] for _ in features]
        for number, pieces in enumerate(inputs.pieces):
            if not features[pieces.feature].is_categorical:
                by_feature[pieces.feature].append(number)
        # A step's input is monotonic only within the pieces of the steps before it.
        for numbers in zip_longest(*by_feature):
            self._cut([number for number in numbers if number is not None])

    def _cut(self, numbers: list[int]) -> None:
        counts = np.array([self._inputs.pieces[number].count for number in numbers])
        number, piece = repeat_with_index(np.array(numbers), counts - 1)
        feature = np.array([pieces.feature for pieces in self._inputs.pieces])[number]
        search, end = self._find(self._inputs.piece_numbers, feature, number, piece)
        for index in np.unique(feature):
            found = end[feature[search] == index]
            self._piece_ends[index] = np.union1d(self._piece_ends[index], found)

    def fixed_ends(self) -> list[np.ndarray]:
        """By feature, the readings after which any function of it may jump, and the greatest."""
        return [
            np.union1d(ends, self._inputs.special_ends(feature))
            for feature, ends in enumerate(self._piece_ends)
        ]

    def of_columns(self, column: np.ndarray, limit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of `i` and a reading after which `column[i] <= limit[i]` may change."""

        def values(columns: np.ndarray, readings: np.ndarray) -> np.ndarray:
            return self._inputs.values(columns, readings, monotonic=True)

        return self._find(values, self._inputs.feature_of[column], column, limit)

    def _find(
        self, evaluate: Evaluate, feature: np.ndarray, output: np.ndarray, limit: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """In each piece, the last reading on the same side of the limit as the first."""
        search, last = paired(feature, self._piece_ends)
        is_float, output, limit = self._is_float[feature[search]], output[search], limit[search]
        least = self._least[feature[search]]

        def keys(readings: np.ndarray) -> np.ndarray:
            return np.where(is_float, total_order_keys(readings), readings).astype(np.int64)

        def readings(searches: np.ndarray, keys: np.ndarray) -> np.ndarray:
            return np.where(is_float[searches], total_order_values(keys), keys)

        def is_below(searches: np.ndarray, keys: np.ndarray) -> np.ndarray:
            return evaluate(output[searches], readings(searches, keys)) <= limit[searches]

        every, high = np.arange(len(search)), keys(last)
        after = np.where(is_float, np.nextafter(np.float32(last), np.inf), last + 1)
        low = keys(np.where(np.diff(search, prepend=-1) != 0, least, np.roll(after, 1)))
        if self._inputs.is_identity:
            estimate = keys(np.clip(np.where(np.isnan(limit), least, limit), least, last))
            radius = np.where(is_float | (np.abs(estimate) < 2**24), 2, MAX_ROUNDING_STEPS)
            low, high = np.maximum(low, estimate - radius), np.minimum(high, estimate + radius)
            return search, readings(every, last_passing(low, high, is_below))
        at_start = is_below(every, low)
        low = np.where(at_start == is_below(every, high), high, low)
        found = last_passing(low, high, lambda some, keys: is_below(some, keys) == at_start[some])
        return search, readings(every, found) + 0.0  # no -0
