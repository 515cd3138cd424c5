"""The centres: typical inputs, whose distance from a new input says how strange that is.

They are the means of a Gaussian mixture with equal spherical components, and a distance plus its
centre's offset is that component's negative log-likelihood, up to a factor and a constant.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from id3gen.model.levels import blocks_of, levels_of
from id3gen.model.schema import Schema

MAX_LEVEL, MAX_COORDINATE = 511, 127
UNEXPECTED = MAX_LEVEL + 1  # The level of what training never saw: further than any reading.
SKIPPED = -MAX_LEVEL - 1  # The level of a reading that may be missing, and is. It adds nothing.
UNIT_FACTOR = 64
MAX_OFFSET = 65_535
MAX_CATEGORIES = 254  # so that every code is a byte
MAX_TABLE_BYTES = 16_000  # of all the coordinates, or all the categories' levels
MAX_DOUBT, DOUBT_BITS = 65_535, 5


@dataclass(frozen=True, eq=False)
class Centres:
    """An input's *gap* is its level less a centre's coordinate, and a *distance* is
    `sum(gap**2) + offset`.

    A number's level is as model/levels.py scales it, times its factor and rounded down. A
    category's is looked up. The anomaly score is the least distance to the *candidates*: the
    centres that an anomaly model's leaves name, or those of the class that a classifier chose.
    """

    inputs: np.ndarray  # [inputs], feature numbers: the numeric ones, then the categorical
    exponents: np.ndarray  # [inputs], 0 for categories
    zeros: np.ndarray  # [inputs], 0 for categories
    factors: np.ndarray  # [inputs], from 1 to 64, in 64ths; 64 for categories
    optional: np.ndarray  # [inputs], 1 if a missing number is SKIPPED; else it is UNEXPECTED
    coordinates: np.ndarray  # [centres, inputs]
    offsets: np.ndarray  # [centres]
    # For each categorical input, the level of every code up to unknown.
    category_levels: tuple[tuple[int, ...], ...] = ()
    # A classifier's doubt is added too: `doubt_weight` for each step by which its best score leads
    # the next by less than `sure_margin`. There are at most 31 steps.
    sure_margin: int = 0
    doubt_weight: int = 0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                object.__setattr__(self, name, np.ascontiguousarray(value, "<i4"))

    def __len__(self) -> int:
        return len(self.coordinates)

    @property
    def numeric_count(self) -> int:
        return len(self.inputs) - len(self.category_levels)

    @property
    def levels_per_unit(self) -> np.ndarray:
        """[inputs]"""
        return np.ldexp(self.factors / UNIT_FACTOR, self.exponents)

    @property
    def doubt_shift(self) -> int:
        """A step of doubt is 2 to this power, in the unit of the classes' scores."""
        return max(self.sure_margin.bit_length() - DOUBT_BITS, 0)

    @property
    def largest_score(self) -> int:
        squares = len(self.inputs) * (UNEXPECTED + MAX_COORDINATE) ** 2
        doubt = (self.sure_margin >> self.doubt_shift) * self.doubt_weight
        return squares + int(self.offsets.max()) + doubt

    def as_json(self) -> dict[str, Any]:
        return {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in vars(self).items()}

    def levels(self, schema: Schema, matrix: np.ndarray) -> np.ndarray:
        """[rows, inputs] int32."""
        levels = levels_of(self, schema, matrix, MAX_LEVEL)
        is_missing = np.isnan(levels)
        levels = np.floor(levels * (self.factors / UNIT_FACTOR))
        levels = np.where(is_missing, np.where(self.optional, SKIPPED, UNEXPECTED), levels)
        for at, table in enumerate(self.category_levels, self.numeric_count):
            levels[:, at] = np.take(table, matrix[:, self.inputs[at]].astype(int))
        return levels.astype(np.int32)

    def unfactored(self, levels: np.ndarray) -> np.ndarray:
        """[any, inputs]: for each level, the least from model/levels.py that reaches it."""
        return np.ceil(levels * UNIT_FACTOR / self.factors)

    def gaps(self, levels: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """[rows, inputs], from one centre for each row."""
        return np.where(levels == SKIPPED, 0, levels - self.coordinates[centres])

    def nearest(
        self, schema: Schema, matrix: np.ndarray, candidates: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each row: the least distance to its `candidates`, that centre, and the feature with
        the widest gap from it. The first candidate, and the first input, wins a tie."""
        width = len(self.inputs)
        blocks = zip(blocks_of(matrix, width), blocks_of(candidates, width), strict=True)
        found = [self._nearest(self.levels(schema, rows), own) for rows, own in blocks]
        distances, centres, furthest = map(np.concatenate, zip(*found, strict=True))
        return distances, centres, furthest

    def doubts(self, scores: np.ndarray) -> np.ndarray:
        """[rows], from a classifier's scores."""
        second, best = np.sort(scores, axis=1)[:, -2:].T
        shortfall = np.maximum(self.sure_margin - (best - second), 0)
        return (shortfall >> self.doubt_shift) * self.doubt_weight

    def _nearest(self, levels: np.ndarray, candidates: np.ndarray) -> tuple[np.ndarray, ...]:
        squares = np.column_stack([(self.gaps(levels, c) ** 2).sum(axis=1) for c in candidates.T])
        distances = squares + self.offsets[candidates]
        centres = candidates[np.arange(len(levels)), distances.argmin(axis=1)]
        furthest = self.inputs[np.abs(self.gaps(levels, centres)).argmax(axis=1)]
        return distances.min(axis=1), centres, furthest
