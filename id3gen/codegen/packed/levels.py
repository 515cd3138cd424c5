"""The table from which readings become levels, and the narrowest arithmetic that does so."""

from abc import ABC, abstractmethod
from functools import cached_property
from itertools import groupby
from typing import ClassVar, NamedTuple

import numpy as np

from id3gen.codegen.c.fixed_point import FLOAT_BIAS, FRACTION_BITS
from id3gen.codegen.c.literals import bytes_for, integer_type, little_endian
from id3gen.model.schema import Feature, Schema

SHORT_TYPES = ("int8", "uint8", "int16", "float32")  # Of a float, only the top digits are needed.
SHORT_TOP_BIT = 14


class Row(NamedTuple):
    feature: int
    exponent: int
    zero: int
    weights: list[int]


class Run(NamedTuple):
    """Rows whose readings are of one type, like that of `feature`."""

    feature: Feature
    end: int


class LevelTables(ABC):
    """A row has its reading's place (unless the rows are adjacent), its shift and its zero."""

    limit: ClassVar[int]  # where levels saturate
    missing_level: ClassVar[int]
    schema: Schema

    @cached_property
    @abstractmethod
    def rows(self) -> list[Row]: ...

    @cached_property
    @abstractmethod
    def adjacent(self) -> bool:
        """Whether the rows read successive fields of one type."""

    @abstractmethod
    def last_bytes(self, row: Row) -> list[int]:
        """What follows a row's zero."""

    @cached_property
    def _zeros(self) -> np.ndarray:
        return np.array([row.zero for row in self.rows])

    @cached_property
    def runs(self) -> list[Run]:
        features = [self.schema.features[row.feature] for row in self.rows]
        if self.adjacent:
            return [Run(features[0], len(features))]
        ends = (
            max(run) for _, run in groupby(range(len(features)), lambda i: kind_of(features[i]))
        )
        return [Run(features[last], last + 1) for last in ends]

    @cached_property
    def by_index(self) -> bool:
        """Whether a place is a field's number, since all are of one size; else its offset."""
        return len({feature.type for feature in self.schema.features}) == 1

    @cached_property
    def place_bytes(self) -> int:
        last = max(row.feature for row in self.rows)
        aligned = np.dtype([("", f.type) for f in self.schema.features[: last + 1]], align=True)
        return 0 if self.adjacent else bytes_for(last if self.by_index else aligned.itemsize - 1)

    @cached_property
    def has_floats(self) -> bool:
        return any(run.feature.is_float for run in self.runs)

    @cached_property
    def integer_exponents(self) -> list[int]:
        return [r.exponent for r in self.rows if not self.schema.features[r.feature].is_float]

    @cached_property
    def has_short_zeros(self) -> bool:
        return bool(np.abs(self._zeros).max() + self.limit < 2 ** (SHORT_TOP_BIT - 1))

    @cached_property
    def value_bits(self) -> int:
        """The width in which a reading is scaled."""
        are_short = all(run.feature.type in SHORT_TYPES for run in self.runs)
        return 16 if are_short and self.has_short_zeros else 32

    @property
    def top_bit(self) -> int:
        """Where a float's leading digit is put, in halves of a level: past saturation."""
        return SHORT_TOP_BIT if self.value_bits == 16 else FRACTION_BITS

    @cached_property
    def zero_unit(self) -> int:
        """A power of two that divides every zero, if it lets them be stored in fewer bytes."""
        zeros = self._zeros
        every_bit = int(np.bitwise_or.reduce(zeros))
        unit = every_bit & -every_bit or 1
        return unit if _signed_bytes(zeros // unit) < _signed_bytes(zeros) else 1

    @cached_property
    def zero_bytes(self) -> int:
        return _signed_bytes(self._zeros // self.zero_unit)

    def stored(self, row: Row) -> bytes:
        """A row after its place. A float's shift is the biased exponent that needs none."""
        if self.schema.features[row.feature].is_float:
            shift = FLOAT_BIAS + self.top_bit - 1 - row.exponent
        else:
            shift = max(row.exponent, 1 - self.value_bits)
        zero = little_endian([row.zero // self.zero_unit], self.zero_bytes)
        return little_endian([shift], 1) + zero + little_endian(self.last_bytes(row), 1)

    @cached_property
    def row_table_bytes(self) -> int:
        return len(self.rows) * (self.place_bytes + len(self.stored(self.rows[0])))


def kind_of(feature: Feature) -> tuple[str, bool]:
    return feature.type, feature.nullable


def _signed_bytes(numbers: np.ndarray) -> int:
    name = integer_type(min(int(numbers.min()), -1), int(numbers.max()))
    return np.dtype(name.removesuffix("_t")).itemsize
